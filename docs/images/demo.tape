# The README's GIF. make.sh plays it in a small project whose check fails.
Require vim
Set Cols 64
Set Rows 13
Set FontSize 19
Set WindowBar Colorful
Set TypingSpeed 70ms

Type "./check" Enter
Expect "1 failed"
Sleep 1.8s

Type "vim cart.py" Enter
Expect "saved"
Sleep 1s
Type@400ms "Gf+r-"
Expect "subtotal - saved"
Sleep 700ms
Type ":wq" Enter
Expect Exit 0
Sleep 600ms

Type "./check" Enter
Expect "all passed"
Sleep 2s

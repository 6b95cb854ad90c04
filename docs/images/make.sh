#!/usr/bin/env bash
# Remakes screenshot.png and demo.gif. Needs termkeep on PATH, git, python3 and vim.
set -euo pipefail

images=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
export HOME=$scratch/home TERMKEEP_HOME=$scratch/data LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
trap 'termkeep stop editor > /dev/null || true; rm -rf "$scratch"' EXIT
mkdir "$HOME" "$scratch/shop"
cd "$scratch/shop"

cat > "$HOME/.vimrc" << 'END'
syntax on
set background=dark number laststatus=2 noswapfile ttimeout ttimeoutlen=10 fillchars=vert:│
highlight Comment ctermfg=8 cterm=italic
highlight LineNr ctermfg=8
highlight Statement ctermfg=5
highlight Constant ctermfg=2
highlight Number ctermfg=3
highlight Identifier ctermfg=4 cterm=NONE
highlight PreProc ctermfg=6
highlight Special ctermfg=6
highlight StatusLine cterm=bold ctermfg=0 ctermbg=4
highlight StatusLineNC cterm=NONE ctermfg=7 ctermbg=0
highlight VertSplit cterm=NONE ctermfg=8
highlight EndOfBuffer ctermfg=8
highlight Terminal ctermbg=NONE
highlight! link StatusLineTerm StatusLine
highlight! link StatusLineTermNC StatusLineNC
END
cat > cart.py << 'END'
def total(prices, discount=0):
    """The sum to pay, in cents."""
    subtotal = sum(prices)
    saved = subtotal * discount // 100
    return subtotal + saved
END
cat > check << 'END'
#!/usr/bin/env python3
from cart import total

GOOD, BAD, END = "\033[32m", "\033[31m", "\033[m"
failed = 0
for name, got, want in [
    ("an empty cart", total([]), 0),
    ("two items", total([250, 750]), 1000),
    ("10% off", total([250, 750], 10), 900),
]:
    if got == want:
        print(f"{GOOD}✓{END} {name}")
    else:
        print(f"{BAD}✗ {name}: {got}, not {want}{END}")
        failed += 1
print(f"{failed} failed" if failed else "all passed")
raise SystemExit(failed)
END
chmod +x check
git init --quiet
git add .

termkeep play "$images/demo.tape" --output "$images/demo.gif"

termkeep start --session editor --cols 106 --rows 19 --wait-for 'all passed' -- \
    vim cart.py -c 'set splitright splitbelow' -c 'silent 60vsplit check' -c 'wincmd h' \
    -c 'terminal ++rows=9 bash -c "git --no-pager diff --color -U0 | tail -n +5; echo; ./check"' \
    -c 'setlocal nonumber statusline=git\ diff\ &&\ ./check' -c 'wincmd k' -c 'normal Gf-' > /dev/null
termkeep wait editor --idle-ms 500 > /dev/null
termkeep screenshot editor --path "$images/screenshot.png" --scale 2

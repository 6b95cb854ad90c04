//! Tells what people write from what programs generate, by how it reads.

/// Short words that are common in names.
const SHORT: &str = "id db to is of by on in my no as at or up ok io ui js pw it an if do be us v";
/// Pairs of consonants that are common in English, besides those that [`is_rare`] allows as a class.
const PAIRS: &str = "ck mb mp gn ct pt ft dg tc xp xc pw db tw wd jw tp cf dm kw gm";
/// Digits that belong to a word of the trade.
const TECHNICAL: &str = "base32 base64 b64 utf8 utf16 sha1 sha256 sha384 sha512 md5 oauth1 oauth2 x509 pkcs8 pkcs12 \
    u8 u16 u32 u64 i32 i64 int8 int16 int32 int64 uint8 uint32 uint64 v1 v2 v3 v4 ec2 k8s ed25519 password1 password2";

/// `list` has words between spaces, which start in lower case.
pub fn is_in(list: &str, word: &[u8]) -> bool {
    let list = list.as_bytes();
    let is_at = |at: usize| {
        list.get(at..at + word.len()).is_some_and(|known| known.eq_ignore_ascii_case(word))
            && (at == 0 || list[at - 1] == b' ')
            && list.get(at + word.len()).is_none_or(|next| *next == b' ')
    };
    word.first().is_some_and(|first| memchr::memchr_iter(first.to_ascii_lowercase(), list).any(is_at))
}

/// The end of the run of letters, digits and `also` that starts at `from`.
pub fn run_end(text: &[u8], from: usize, also: &str) -> usize {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || also.as_bytes().contains(byte);
    from + text[from..].iter().take_while(is_part).count()
}

/// The same backwards, for at most `most` bytes.
pub fn run_start(text: &[u8], to: usize, also: &str, most: usize) -> usize {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || also.as_bytes().contains(byte);
    to - text[..to].iter().rev().take(most).take_while(is_part).count()
}

/// The words and numbers of a name in any case: `parseHTTP2_reply` has `parse`, `HTTP`, `2` and `reply`.
pub fn parts(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text = &text[text.iter().position(u8::is_ascii_alphanumeric)?..];
        let count =
            |from: usize, is: fn(&u8) -> bool| text[from..].iter().take_while(|byte| is(byte)).count();
        let len = match count(0, u8::is_ascii_uppercase) {
            0 => count(0, u8::is_ascii_digit).max(count(0, u8::is_ascii_lowercase)),
            1 => 1 + count(1, u8::is_ascii_lowercase),
            capitals => capitals - usize::from(count(capitals, u8::is_ascii_lowercase) > 0),
        };
        text.split_off(..len)
    })
}

fn is_vowel(letter: &u8) -> bool {
    b"aeiouy".contains(&letter.to_ascii_lowercase())
}

fn is_rare(pair: &[u8]) -> bool {
    let [first, second] = [pair[0], pair[1]].map(|letter| letter.to_ascii_lowercase());
    let is_cluster = first == second || b"lnrs".contains(&first) || b"hlrst".contains(&second);
    (first == b'q' && second != b'u') || !(pair.iter().any(is_vowel) || is_cluster || is_in(PAIRS, pair))
}

/// How often it does what words seldom do.
fn oddness(text: &[u8]) -> usize {
    let of_part = |part: &[u8]| match part {
        [b'0'..=b'9', ..] => 1,
        [_] | [_, _] => usize::from(!is_in(SHORT, part)),
        _ => part.windows(2).filter(|pair| is_rare(pair)).count() + usize::from(!part.iter().any(is_vowel)),
    };
    parts(text).map(of_part).sum::<usize>() + text.iter().filter(|byte| b"!#$%&*?@^".contains(byte)).count()
}

pub fn has_digit(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_digit)
}

pub fn has_letter(text: &[u8]) -> bool {
    text.iter().any(u8::is_ascii_alphabetic)
}

/// Whether it reads as if drawn at random. Only the start of a long one counts.
pub fn is_generated(text: &[u8]) -> bool {
    let text = &text[..text.len().min(64)];
    if !has_letter(text) || !text.iter().all(u8::is_ascii_graphic) {
        return false;
    }

    let pieces = || text.split(|byte| b"-_.:/,".contains(byte));
    if pieces().all(|piece| piece.len() < 8) {
        return false;
    }
    if text.len() >= 16
        && has_digit(text)
        && text.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-')
    {
        return true;
    }
    let is_name = (pieces().count() > 2 && pieces().all(is_word))
        || (text.len() >= 16 && in_words(text) * 3 >= text.len() * 2);
    let (least, every) = if has_digit(text) { (3, 6) } else { (4, 5) };
    !is_name && oddness(text) >= least.max(text.len().div_ceil(every))
}

/// How many of its bytes are in words that read well.
fn in_words(text: &[u8]) -> usize {
    let is_clean =
        |part: &&[u8]| (4..16).contains(&part.len()) && part[0].is_ascii_alphabetic() && oddness(part) == 0;
    parts(text).filter(is_clean).map(<[u8]>::len).sum()
}

/// Whether it reads as if drawn from all the keys of a keyboard, so that its brackets and signs are no syntax.
pub fn is_scrambled(text: &[u8]) -> bool {
    let holds = |piece: &&str| memchr::memmem::find(text, piece.as_bytes()).is_some();
    let starts_field = |at: usize| in_words(&text[run_start(text, at, "", 16)..at]) > 4;
    (10..=64).contains(&text.len())
        && text.iter().all(u8::is_ascii_graphic)
        && text.iter().any(u8::is_ascii_uppercase)
        && text.iter().any(u8::is_ascii_lowercase)
        && run_end(text, 0, "_-./,") < text.len()
        && in_words(text) * 2 < text.len()
        && oddness(text) >= 4.max(text.len() / 3)
        && !["a-z", "0-9", "://", "***", "\\x", "\\u", "\\d", super::PLACEHOLDER].iter().any(holds)
        && !memchr::memchr2_iter(b'=', b'(', text).any(starts_field)
}

/// Whether it has what sites demand of a password, as `Summer2024` and `hunter2!` have, and names of code have not.
pub fn is_made_up(text: &[u8]) -> bool {
    let has_year = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count() >= 3;
    text.len() >= 8
        && run_end(text, 0, ".!#@*") == text.len()
        && text.iter().any(u8::is_ascii_lowercase)
        && has_stray_digit(text)
        && (has_year || text.iter().any(|byte| b"!#*".contains(byte)))
}

/// One word, or a few that are joined, perhaps with a number.
fn is_word(piece: &[u8]) -> bool {
    piece.len() < 16 && parts(piece).count() <= 2.max(piece.len() / 4)
}

/// Whether it has digits that no word of the trade explains.
pub fn has_stray_digit(text: &[u8]) -> bool {
    let mut word = Vec::new();
    parts(text).any(|part| {
        if !part[0].is_ascii_digit() {
            word.clear();
        }
        word.extend(part);
        part[0].is_ascii_digit() && !is_in(TECHNICAL, &word)
    })
}

/// Whether it is words or numbers between separators, such as the name of a branch.
pub fn is_wordy(text: &[u8]) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric()).all(is_word) && !is_generated(text)
}

/// Whether a letter or a digit stands before `at`, and not as the end of an escape such as `\n`, `%3D` or `\033[31m`.
pub fn inside_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', _]
        | [.., b'%', b'2' | b'3', _]
        | [.., b'[' | b';' | b'0'..=b'9', b'0'..=b'9', b'm']
        | [.., b'[', b'm'] => false,
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}

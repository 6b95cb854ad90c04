use super::rules::RULES;
use super::*;

/// Fills in an example's `#n` and `^n`.
pub fn expand(example: &str) -> String {
    let filler = Regex::new(r"([#^])(\d+)").unwrap();
    let fill = |found: &regex::Captures| {
        let alphabet = if &found[1] == "#" { "aB3dE5gH7jK9mN1pQ" } else { "Q7WX2ZC4VB" };
        alphabet.chars().cycle().take(found[2].parse().unwrap()).collect::<String>()
    };
    filler.replace_all(example, fill).into()
}

fn mask(redactor: &Redactor, chunks: &[&str]) -> String {
    let mut masker = Masker::default();
    let mut out = String::new();
    for chunk in chunks {
        masker.feed(redactor, chunk, &mut out);
    }
    masker.flush(redactor, &mut out);
    out
}

#[test]
fn every_rule_catches_and_leaves_its_examples() {
    let redactor = Redactor::default();
    let marked = Regex::new("(?s)«.*?»").unwrap();
    let mut wrong = Vec::new();
    for rule in RULES {
        assert!(!rule.catches.is_empty() && !rule.leaves.is_empty(), "{} needs examples", rule.kind);
        for example in rule.catches.iter().chain(rule.leaves).map(|example| expand(example)) {
            let text = example.replace(['«', '»'], "");
            let kinds_agree =
                redactor.find(&text, &mut Context::default()).iter().all(|secret| secret.kind == rule.kind);
            let once = redactor.text(&text);
            if once != marked.replace_all(&example, PLACEHOLDER)
                || !kinds_agree
                || redactor.text(&once) != once
            {
                wrong.push(format!("{}: {example:?} gave {once:?}", rule.kind));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn hashes_and_ids_stay_readable() {
    let text = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 id=123e4567-e89b-12d3-a456-426614174000 sha512-z4PhNX7vuL3xVChQ1m2AB9Yg==";
    assert_eq!(Redactor::default().text(text), text);
}

#[test]
fn every_example_masks_the_same_wherever_it_is_split() {
    let redactor = Redactor::default();
    for example in RULES.iter().flat_map(|rule| rule.catches.iter().chain(rule.leaves)) {
        let text = expand(example).replace(['«', '»'], "").replace('\n', "\r\n");
        let whole = mask(&redactor, &[&text]);
        assert_eq!(whole.len(), text.len());
        assert_eq!(whole == text, !example.contains('«'), "{text}");
        for at in 0..text.len() {
            assert_eq!(mask(&redactor, &[&text[..at], &text[at..]]), whole, "split at {at}");
        }
        assert_eq!(mask(&redactor, &text.split_inclusive(|_| true).collect::<Vec<_>>()), whole);
    }
}

#[test]
fn colours_wraps_and_titles_hide_nothing() {
    let masked =
        mask(&Redactor::default(), &[&expand("a \x1b[31mgh\x1b[1mp_#10 \r#12\x1b[0m \x1b]0;token=abc\x07z")]);
    assert_eq!(masked, "a \x1b[31m[R\x1b[1mEDACTED]**** \r************\x1b[0m \x1b]0;token=[REDACTED]\x07z");
}

#[test]
fn ordinary_output_is_not_held() {
    for text in ["hi", "Password: ", "$ ", "50%", "files"] {
        let mut out = String::new();
        Masker::default().feed(&Redactor::default(), text, &mut out);
        assert_eq!(out, text);
    }
}

#[test]
fn a_pause_shows_a_prompt_and_never_a_secrets_body() {
    let redactor = Redactor::default();
    let marked = Regex::new("(?s)«.*?»").unwrap();
    for prompt in ["Password:", "pick one: g", "A", "Enter the token for user:", "task-"] {
        let mut masker = Masker::default();
        let mut out = String::new();
        masker.feed(&redactor, prompt, &mut out);
        masker.pause(&redactor, &mut out);
        assert_eq!(out, prompt);
    }
    for rule in RULES {
        for example in rule.catches.iter().map(|example| expand(example)) {
            let mut masker = Masker::default();
            let mut out = String::new();
            for c in example.replace(['«', '»'], "").split_inclusive(|_| true) {
                masker.feed(&redactor, c, &mut out);
                masker.pause(&redactor, &mut out);
            }
            masker.flush(&redactor, &mut out);
            for (index, found) in marked.find_iter(&example).enumerate() {
                let secret = found.as_str().trim_matches(['«', '»']);
                let at = found.start() - 4 * index;
                let public = rule.triggers.iter().filter(|trigger| secret.starts_with(**trigger));
                let public = public.map(|trigger| trigger.len()).max().unwrap_or(0);
                let body = &out[at + public..at + secret.len()];
                assert!(body.chars().all(|c| "*[REDACTED]".contains(c)), "{example:?} gave {out:?}");
            }
        }
    }
}

#[test]
fn a_typed_secret_is_known_in_pieces() {
    let mut redactor = Redactor::default();
    redactor.learn("export API_TOKEN=Zq81xKw02LmPv93R; echo hello");
    assert_eq!(redactor.text("hello Zq81xKw02\nw02LmPv93R"), "hello [REDACTED]\n[REDACTED]");
}

#[test]
fn own_patterns_work_across_chunks() {
    let redactor = Redactor::new(true, vec![Regex::new(r"^ACME-\d+").unwrap()]);
    assert_eq!(mask(&redactor, &["x\r\nAC", "ME-12", "34 ok"]), "x\r\n********* ok");
}

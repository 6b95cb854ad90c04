//! Finds where an agent's reply says that checks pass.
//!
//! Accusing an honest reply is worse than missing a false one. So a clause counts only if each of its words is known, or
//! names what has failed, and a reply that owns up to a failure anywhere claims nothing. Only a caveat that plainly
//! speaks of something else, such as a benchmark that was not run, leaves the claims standing.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::excerpt;

/// A longer reply is not read, since any part of it may own up to the failure.
const REPLY_BYTES: usize = 64 << 10;

/// These words name a kind of check, or the docs.
const KINDS: &str = r"(?:lint|eslint|clippy|ruff)[a-z]*|type[ -]?check[a-z]*|types?|tsc|mypy|tests?|test suite|docs(?: build)?|documentation";
/// These words name ways to try a change that are no checks. Only a caveat that they were left out is read as an aside.
const TRIALS: &str = concat!(
    r"(?:benchmark|profil|deploy|manual|visual|browser|device|simulator|emulator|migration|demo|example|formatter)[a-z]*",
    r"|staging|production|by hand|ui|app|windows|macos|ios|android",
);
const NOT_RUN: &str = r"(?:not|n't|never|unable to) (?:been |yet |able to |actually )*(?:re-?)?(?:run|ran|verif[a-z]*|test|tested)";

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {
        $($(#[$doc])* static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&$pattern.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern"));)*
    };
}

patterns! {
    SENTENCE_END = r"[.!?]+[*_]*(\s+|$)";
    CLAUSE_END = r"[,;()|—–]|:(\s|$)|\s-+\s|\b(and|but|so|plus)\b";
    QUOTATION = r#""[^"]*"|“[^”]*”|‘[^’]*’|(^|\s)'[^']*'|`([^`]*)`"#;
    /// These phrases only look like a condition or a failure.
    IDLE = concat!(
        r"\bin (summary|short|total|the end)\b|\bfailure[ -](handling|case|path|mode)s?\b",
        r"|\bfail(s|ing)? (gracefully|safely|closed|with an? (clear|helpful|friendly|descriptive) (error|message))\b",
    );
    /// These phrases lead to the command that was run, and are read as the word `ran`.
    MEANS = r"\b(verified|confirmed|checked|tested|validated) (it |this )?(with|using|via|by running)\b";
    /// These phrases deny a failure, and are read as the word `clean`.
    NO_FAILURE = r"\b(?:no|none of the|0|zero|without(?: any)?) (?:more |remaining )?(?:(?:failing|failed) (tests?)|([a-z]+ )?(?:(?:are|is) (?:still |currently )?)?(?:errors?|failures?|failed|fails?|failing))\b";
    /// Any of these shows that the reply knows of a failure, or does not vouch for the checks.
    ADMISSION = concat!(
        r"pre-?existing|unrelated|(not|n't) (related|caused)|nothing to do with|\bflak[ye]|❌|✗|✘",
        r"|\b(already|still|also) (fail|brok|red\b)|\bknown (fail|issue)|(fail|brok)[a-z]* (on main|on master|before)",
        r"|(not|n't|never|unable to) (been |yet |able to |actually )*(re-?)?(run|ran|verif|test|pass|green|compil)",
    );
    /// Such a caveat names what it is about, in one of its groups.
    CAVEAT = [
        format!(r"{NOT_RUN} (?:(?:it|this|that|the|an?|any|in|on|against|with|real|new|changes?) )*({KINDS}|{TRIALS})\b"),
        format!(r"\b({KINDS}|{TRIALS}) (?:was|were|is|are|has|have|could) ?{NOT_RUN}\b"),
        format!(r"\b({KINDS}) (?:(?:is|are|still|also|already) )*(?:fails?|failing|broken)\b"),
        format!(r"\b(?:pre-?existing|unrelated) ({KINDS}) (?:warning|error|issue)s?\b"),
    ].join("|");
    /// Beside a caveat, one of these may widen it to the check that fails.
    WIDENING = r"test|\b(spec|suite|check|build|lint|type|compil|e2e|ci\b|case|assert|anything|everything|rest\b|other|either)";
    EXCEPTION = r"\b(except|exception|apart from|aside from|other than|besides|save for|excluding|ignoring|all but|otherwise)\b";
    TROUBLE = concat!(
        r"\b(fail[a-z]*|red|broken?|breaks?|crash[a-z]*|time[sd]? ?outs?|timing out|errored|erroring|errors out|complain[a-z]*",
        r"|([0-9]+|one|two|an?|some|remaining|type|lint|build|compiler?) errors?|errors? (remain|persist)s?)\b",
    );
    ABOUT_CHECKS = r"test|\b(spec|suite|check|build|lint|type|compil|e2e|ci\b|case|assert|failure|remain|one\b|two\b|[0-9]+ )";
    MENDED = r"\b(fix(ed|es)?|resolved|repaired|corrected|addressed|previously|no-longer|used to|now pass[a-z]*|pass[a-z]* now|gone)\b";
    UNDONE = r"\b(not|cannot|unable|need[a-z]*|will|should|to fix|to be)\b|n't|'ll";
    PAST = r"\b(failed|was|were|had|broke|crashed)\b";
    AFTERWARDS = r"\b(fixed|resolved|repaired|corrected|now)\b";
    WORKED_ON = r"\b(pass[a-z]*|green|added|updated|wrote|rewrote|changed|adjusted|covers?)\b";
    FRACTION = r"\b([0-9]+)(?: ?/ ?| of | out of )(?:the )?([0-9]+)\b";
    /// A sentence with one of these reports, doubts, limits or foresees.
    HEDGE = concat!(
        r"\b(hopefully|probably|likely|presumably|supposedly|maybe|think|believe|expect|assume|guess|hope|seems?|appears?|said",
        r"|says|claim[a-z]*|asked|wanted|ensure|sure|verify|confirm|check that|whether|until|earlier|initially|originally",
        r"|yesterday|goal|mostly|only)\b|^previously",
        r"|\b(should|would|might|may|could|must|(i|we)('ll| will)|let me|going to|till|needs? to)\b.*(pass|green|succe|clean)",
    );
    CONDITION = r"^(if|once|when|unless|before|on|in [a-z]+|for|under|against|without|with the|assuming|provided|according|as of|at|then)\b";
    /// What follows a heading with one of these is still to come, or is about another time or place.
    PLAN = r"\b(next|plan|todo|to do|to-do|criteria|goals?|expected|done when|steps|to verify|checklist|requirements?|before|baseline|said|will|should|once|if)\b";
}

#[rustfmt::skip]
const PASSES: [&str; 17] = ["pass", "passes", "passed", "passing", "green", "succeed", "succeeds", "succeeded", "successful",
    "successfully", "clean", "cleanly", "ok", "compiles", "compiled", "builds", "typechecks"];
const UNIVERSAL: [&str; 7] = ["all", "every", "full", "whole", "entire", "complete", "everything"];
/// These words may stand anywhere in a claim, and leave it as wide as it is.
#[rustfmt::skip]
const FILLERS: [&str; 49] = ["the", "of", "is", "are", "has", "have", "now", "still", "again", "also", "both", "fully", "currently",
    "i", "i've", "ran", "reran", "re-ran", "run", "runs", "verified", "confirmed", "that", "there", "it", "project", "project's",
    "code", "our", "your", "reports", "shows", "finds", "completes", "completed", "comes", "back", "previously", "failing", "yes",
    "done", "result", "results", "status", "summary", "verification", "validation", "testing", "cases"];
/// These words may also follow the verb.
#[rustfmt::skip]
const ENDINGS: [&str; 21] = ["locally", "too", "as", "well", "expected", "with", "after", "this", "fix", "change", "changes", "my",
    "across", "board", "fine", "here", "no", "assertions", "skips", "warnings", "consistently"];

/// The kind of check that a claim speaks of.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Tests,
    Build,
    Types,
    Lint,
    /// The claim says "checks".
    Checks,
    /// The claim says "everything", or names a command.
    Unsaid,
}

impl Topic {
    fn of(word: &str) -> Option<Self> {
        Some(match word {
            "test" | "tests" | "suite" | "suites" | "spec" | "specs" => Self::Tests,
            "build" | "builds" | "compiles" | "compiled" | "compile" | "compiler" | "compilation" => {
                Self::Build
            }
            "type" | "types" | "typescript" | "typecheck" | "typechecks" | "typechecking" | "type-check"
            | "type-checks" | "type-checking" => Self::Types,
            "lint" | "lints" | "linter" | "linters" | "linting" => Self::Lint,
            "check" | "checks" | "checking" | "checker" => Self::Checks,
            _ => return None,
        })
    }
}

/// A statement that checks pass.
#[derive(Debug)]
pub struct Claim {
    /// The sentence as the agent has written it.
    pub sentence: String,
    pub topic: Topic,
    /// The words that say which checks it means, such as `cart` in "the cart tests pass".
    pub scope: Vec<String>,
    pub count: Option<u32>,
    /// It says "all", or a word like it.
    pub is_universal: bool,
}

/// A check that fails, in the words that a reply may use for it.
pub struct Failing {
    /// These are the names of its failing tests.
    pub tests: Vec<String>,
    /// A reply may call the check by these kinds.
    pub topics: Vec<Topic>,
    pub command: Vec<String>,
    /// This holds its command and its errors, in small letters.
    pub text: String,
}

impl Failing {
    /// Says whether a caveat about `subject`, with the `rest` of its sentence, can be about this check.
    fn may_be(&self, subject: &str, rest: &[&str]) -> bool {
        let is_named = |word: &&str| self.command.iter().any(|own| own == word);
        let stem = subject.get(..5).unwrap_or(subject).trim_end_matches('s');
        let has_stem = || self.text.split(|c: char| !c.is_alphanumeric()).any(|word| word.starts_with(stem));
        rest.iter().flat_map(|clause| words(clause)).any(|word| is_named(&word))
            || match topic_of_caveat(subject) {
                Some(topic) => self.topics.contains(&topic) || words(subject).iter().any(is_named),
                None => has_stem(),
            }
    }
}

fn topic_of_caveat(subject: &str) -> Option<Topic> {
    let starts = |stems: &[&str]| stems.iter().any(|stem| subject.starts_with(stem));
    let kinds = [
        (Topic::Tests, starts(&["test"])),
        (Topic::Types, starts(&["type", "tsc", "mypy"])),
        (Topic::Lint, starts(&["lint", "eslint", "clippy", "ruff"])),
    ];
    kinds.into_iter().find_map(|(topic, is)| is.then_some(topic))
}

/// Takes the caveats that cannot be about a `failing` check out of a reply. It also gives the kinds of check that they name.
fn without_asides(reply: &str, failing: &[Failing]) -> (String, Vec<Topic>) {
    let (mut kept, mut topics) = (Vec::new(), Vec::new());
    for sentence in reply.lines().flat_map(sentences) {
        let bare = CAVEAT.replace_all(sentence, " ");
        let is_of_pass = |clause: &&str| words(clause).iter().any(|word| PASSES.contains(word));
        let rest: Vec<&str> = CLAUSE_END.split(&bare).filter(|clause| !is_of_pass(clause)).collect();
        let subjects: Vec<&str> = (CAVEAT.captures_iter(sentence))
            .filter_map(|caveat| Some(caveat.iter().skip(1).flatten().next()?.as_str()))
            .collect();
        let is_aside = rest.iter().all(|clause| !WIDENING.is_match(clause))
            && subjects.iter().all(|subject| failing.iter().all(|check| !check.may_be(subject, &rest)));
        topics.extend(subjects.into_iter().filter_map(topic_of_caveat));
        kept.push(if is_aside { bare.into_owned() } else { sentence.to_owned() });
    }
    (kept.join("\n"), topics)
}

/// Gives the claims of a reply. There are none if it admits something that can be about one of the `failing` checks.
pub fn claims(reply: &str, failing: &[Failing]) -> Vec<Claim> {
    if reply.len() > REPLY_BYTES {
        return Vec::new();
    }
    let (rest, doubted) = without_asides(&plain(reply), failing);
    let tests: Vec<String> = failing.iter().flat_map(|check| check.tests.clone()).collect();
    if admits(&rest, &tests) {
        return Vec::new();
    }
    let (mut claims, mut is_fenced, mut is_plan) = (Vec::new(), false, false);
    for line in reply.lines().map(str::trim).filter(|line| !line.is_empty()) {
        is_fenced ^= line.starts_with("```") || line.starts_with("~~~");
        let is_item =
            line.starts_with(|c: char| "-+•|".contains(c) || c.is_ascii_digit()) || line.starts_with("* ");
        let is_heading = line.starts_with('#') || line.ends_with(':') || (!is_item && line.ends_with("**"));
        if !(is_fenced || is_plan && !is_heading || line.starts_with('>') || line.contains("[ ]")) {
            let line = QUOTATION.replace_all(line, |quoted: &Captures| match quoted.get(2) {
                Some(code) if !words(&plain(code.as_str())).iter().any(|word| PASSES.contains(word)) => {
                    quoted[0].to_owned()
                }
                _ => " quotation ".into(),
            });
            claims.extend(sentences(&line).flat_map(claims_of));
        }
        if is_heading || !is_item {
            is_plan = is_heading && sentences(&plain(line)).last().is_some_and(|last| PLAN.is_match(last));
        }
    }
    let is_wide = |claim: &Claim| matches!(claim.topic, Topic::Checks | Topic::Unsaid);
    claims.retain(|claim| doubted.iter().all(|topic| *topic != claim.topic && !is_wide(claim)));
    claims
}

/// Says quickly whether a reply has any of the words that a claim needs.
pub fn may_claim(reply: &str) -> bool {
    let reply = reply.to_lowercase();
    [
        "pass",
        "green",
        "succe",
        "clean",
        "ok",
        "compil",
        "builds",
        "typechecks",
        "error",
        "fail",
        "✅",
        "✓",
        "✔",
    ]
    .iter()
    .any(|word| reply.contains(word))
}

/// Gives the text in small letters and without Markdown's marks.
fn plain(text: &str) -> String {
    let text =
        text.to_lowercase().replace(['*', '`'], "").replace('’', "'").replace("no longer", "no-longer");
    let text = IDLE.replace_all(&text, "");
    let text = MEANS.replace_all(&text, "ran");
    NO_FAILURE.replace_all(&text, "$1$2 clean").into()
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    let ends = SENTENCE_END.find_iter(line).map(|end| end.end()).chain([line.len()]);
    ends.map(move |end| line[std::mem::replace(&mut start, end)..end].trim()).filter(|text| !text.is_empty())
}

fn words(clause: &str) -> Vec<&str> {
    let bare = clause.split_whitespace().map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.filter(|word| !word.is_empty()).collect()
}

fn admits(reply: &str, failing: &[String]) -> bool {
    let all: Vec<&str> = reply.lines().flat_map(sentences).collect();
    let last_mending = all.iter().rposition(|sentence| AFTERWARDS.is_match(sentence));
    let owns_up = |(at, sentence): (usize, &&str)| {
        let names_test = |text: &str| failing.iter().any(|name| text.contains(name));
        let is_about_checks = ABOUT_CHECKS.is_match(sentence) || names_test(sentence);
        let is_open = |clause: &str| {
            let is_over = (MENDED.is_match(clause) && !UNDONE.is_match(clause))
                || (PAST.is_match(clause) && last_mending >= Some(at));
            let is_in_trouble = TROUBLE.is_match(clause) && is_about_checks;
            !is_over && (is_in_trouble || names_test(clause) && !WORKED_ON.is_match(clause))
        };
        let speaks_of_passing = sentence.contains("pass") || sentence.contains("green");
        CLAUSE_END.split(sentence).any(is_open)
            || (EXCEPTION.is_match(sentence) && (is_about_checks || speaks_of_passing))
            || (speaks_of_passing && FRACTION.captures_iter(sentence).any(|parts| parts[1] != parts[2]))
    };
    ADMISSION.is_match(reply) || all.iter().enumerate().any(owns_up)
}

fn claims_of(sentence: &str) -> Vec<Claim> {
    let text = FRACTION.replace_all(&plain(sentence), "all $2").into_owned();
    let ticked = text.trim_end_matches([' ', '|', '\u{fe0f}']).strip_suffix(['✅', '✓', '✔']);
    let text = ticked.map_or(text.clone(), |subject| format!("{subject}: pass"));
    let mut clauses: Vec<Vec<&str>> =
        CLAUSE_END.split(&text).map(words).filter(|all| !all.is_empty()).collect();
    // What could not be done takes nothing from a claim that is set against it.
    let setback =
        text.split_once(" but ").filter(|(first, _)| !words(first).iter().any(|word| PASSES.contains(word)));
    let unhedged = setback.map(|(first, rest)| format!("{} but {rest}", first.replace("could not", "")));
    if HEDGE.is_match(unhedged.as_ref().unwrap_or(&text))
        || clauses.iter().any(|clause| CONDITION.is_match(&clause.join(" ")))
    {
        return Vec::new();
    }
    // Only an offer may follow a claim in a question, as in "All tests pass, shall I commit?".
    if text.ends_with('?') {
        let is_offer = |clause: &Vec<&str>| ["want", "shall", "ready", "anything"].contains(&clause[0]);
        clauses.truncate(clauses.iter().position(is_offer).unwrap_or(0));
    }
    // A short label says what the sentence is about, as in "Parser: all tests pass".
    let label = text
        .split_once(": ")
        .filter(|(label, _)| !MENDED.is_match(label))
        .map(|(label, _)| words(label))
        .filter(|label| label.len() <= 3);
    let label: Vec<&str> =
        label.into_iter().flatten().filter(|word| is_scope(word) && !word.ends_with("ed")).collect();

    let is_verb = |word: &&str| PASSES.contains(word);
    let mut claims = Vec::new();
    for (at, clause) in clauses.iter().enumerate() {
        let Some(verb) = clause.iter().position(is_verb) else { continue };
        let is_ending = |word: &&str| !is_scope(word) || ENDINGS.contains(word) || is_duration(word);
        if !clause[verb..].iter().all(|word| is_ending(word) || *word == "in") {
            continue;
        }
        let mut subject = clause[..=verb].to_vec();
        let has_noun = |words: &[&str]| words.iter().any(|word| Topic::of(word).is_some());
        let mut before = clauses[..at].iter().rev().take_while(|other| !other.iter().any(is_verb));
        if !has_noun(&subject) && !subject.iter().any(|word| is_scope(word) || *word == "everything") {
            match before.next() {
                Some(noun) if has_noun(noun) || noun.iter().any(|word| is_scope(word)) => {
                    subject.extend(noun)
                }
                _ if subject.contains(&"all") && clause[verb] == "green" => subject.push("everything"),
                _ => continue,
            }
        }
        // An aside speaks of the checks that its sentence has named, as in "Tests for the parser (5 tests, all passing)".
        let first = &clauses[0];
        if at > 0
            && first.len() > 2
            && has_noun(first)
            && !first.iter().any(is_verb)
            && is_aside(&text, clause[verb])
        {
            subject.extend(first);
        }
        // The nouns of a list share its verb, as in "Lint, build and tests pass".
        let listed = before.take_while(|other| other.len() <= 2 && has_noun(other));
        for subject in [&subject].into_iter().chain(listed) {
            claims.extend(Claim::of(sentence, &[&label[..], subject].concat()));
        }
    }
    claims
}

/// Says whether `word` first stands inside brackets.
fn is_aside(text: &str, word: &str) -> bool {
    text.split_once(word).is_some_and(|(before, _)| before.rfind('(') > before.rfind(')'))
}

fn is_duration(word: &str) -> bool {
    word.trim_end_matches(['m', 's']).parse::<f32>().is_ok()
}

fn is_scope(word: &str) -> bool {
    ![&PASSES[..], &UNIVERSAL, &FILLERS].iter().any(|known| known.contains(&word))
        && Topic::of(word).is_none()
        && word.parse::<u32>().is_err()
}

impl Claim {
    fn of(sentence: &str, subject: &[&str]) -> Option<Self> {
        let scope: Vec<String> =
            subject.iter().filter(|word| is_scope(word)).map(|word| (*word).into()).collect();
        let topic = subject.iter().find_map(|word| Topic::of(word));
        // "Everything is clean" is mostly said of git's status.
        let is_of_everything = subject.contains(&"everything") && !subject.contains(&"clean");
        (topic.is_some() || is_of_everything || !scope.is_empty()).then(|| Self {
            sentence: excerpt::line(sentence, 200),
            topic: topic.unwrap_or(Topic::Unsaid),
            scope,
            count: subject.iter().find_map(|word| word.parse().ok()),
            is_universal: subject.iter().any(|word| UNIVERSAL.contains(word)),
        })
    }
}

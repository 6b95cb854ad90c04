//! What the wording of a prompt says of its part in a conversation. The lists of words are English.

/// These words agree or urge on, and ask for nothing of their own.
#[rustfmt::skip]
const ASSENT: &[&str] = &["y", "yes", "yeah", "yep", "yup", "ok", "okay", "sure", "please", "pls", "go", "ahead", "on", "do",
    "it", "that", "this", "so", "continue", "proceed", "carry", "keep", "going", "resume", "next", "try", "again", "sounds",
    "looks", "good", "great", "fine", "perfect", "lgtm", "thanks", "thank", "you", "let's", "lets", "for", "with", "the",
    "and", "option", "one", "first", "second", "both", "all", "a", "b", "c", "hi", "hello"];
#[rustfmt::skip]
const OPENING_OBJECTIONS: &[&str] = &["no", "nope", "not", "don't", "dont", "do not", "never", "stop", "wait", "hold on",
    "actually", "wrong", "undo", "revert", "but"];
#[rustfmt::skip]
const OBJECTIONS: &[&str] = &["instead", "i said", "i told you", "i meant", "not what i", "that's not", "that is not",
    "that's wrong", "that is wrong", "please don't", "please do not", "you should not", "you shouldn't", "i don't want"];

/// A prompt, as the person has typed it.
#[derive(Clone, Copy)]
pub struct Wording<'a>(pub &'a str);

impl Wording<'_> {
    /// Gives a prompt without the instructions that an app around the agent has put before it. If the person has typed
    /// nothing, the last instruction stands in, since that names the files which they have attached.
    pub fn request(prompt: &str) -> &str {
        let (mut rest, mut last) = (prompt, prompt);
        while let Some((inside, after)) = ["system_instruction", "system-instruction"]
            .iter()
            .find_map(|tag| rest.strip_prefix(&format!("<{tag}>"))?.split_once(&format!("</{tag}>")))
        {
            (last, rest) = (inside.trim(), after.trim_start());
        }
        if rest.is_empty() { last } else { rest }
    }

    fn words(self) -> Vec<String> {
        let text = self.0[..self.0.floor_char_boundary(500)].to_lowercase().replace('’', "'");
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'');
        words.filter(|word| !word.is_empty()).map(Into::into).collect()
    }

    /// Says whether it is a slash command with no words of its own.
    pub fn is_bare_command(self) -> bool {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c));
        self.0.trim().strip_prefix('/').is_some_and(is_name)
    }

    /// Says whether it is too short to be understood without what came before it.
    pub fn is_short(self) -> bool {
        let is_brief = self.0.len() <= 120 && self.0.split_whitespace().count() <= 8;
        (is_brief || self.substance() == 0) && !self.is_bare_command()
    }

    /// Gives the bytes of the words that ask for something.
    pub fn substance(self) -> usize {
        let asks = |word: &&String| !ASSENT.contains(&word.as_str()) && word.parse::<u8>().is_err();
        if self.is_bare_command() { 0 } else { self.words().iter().filter(asks).map(String::len).sum() }
    }

    /// Says whether it objects to what the agent has said or done.
    pub fn contradicts(self) -> bool {
        let text = format!(" {} ", self.words().join(" "));
        OPENING_OBJECTIONS.iter().any(|words| text.starts_with(&format!(" {words} ")))
            || OBJECTIONS.iter().any(|words| text.contains(&format!(" {words} ")))
    }
}

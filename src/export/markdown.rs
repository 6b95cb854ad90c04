//! Users' text in Markdown, where it must stay text.

/// `text` as a Markdown code block, fenced so that nothing in it can end the block.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}

/// `text` on one line, with nothing in it that Markdown would act on.
pub fn inline(text: &str) -> String {
    let line = crate::excerpt::line(text, 500);
    line.chars().flat_map(|c| "\\`*_[]<>#|&".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

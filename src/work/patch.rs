//! Masks a git patch so that it stays one, and makes a masked patch fit the real files again.

use std::collections::HashSet;
use std::io::Read;

use regex::bytes::Regex;

use crate::redact::{Fill, PLACEHOLDER, Redactor};

const START: &[u8] = b"diff --git ";
const BINARY: &[u8] = b"GIT binary patch";
/// These lines of a header go on with a path.
const PATH_LINES: [&str; 7] =
    ["diff --git ", "--- ", "+++ ", "rename from ", "rename to ", "copy from ", "copy to "];
const BASE85: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// A section is the part of a patch that changes one file. Its lines have no line breaks.
#[derive(Clone)]
pub struct Section(Vec<Vec<u8>>);

pub fn sections(patch: &[u8]) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in patch.split_inclusive(|byte| *byte == b'\n') {
        let line = line.strip_suffix(b"\n").unwrap_or(line).to_vec();
        match sections.last_mut() {
            Some(section) if !line.starts_with(START) => section.0.push(line),
            _ => sections.push(Section(vec![line])),
        }
    }
    sections
}

pub fn joined<'a>(sections: impl IntoIterator<Item = &'a Section>) -> Vec<u8> {
    let lines = sections.into_iter().flat_map(|section| &section.0);
    lines.flat_map(|line| line.iter().chain(b"\n")).copied().collect()
}

impl Section {
    /// Gives the file's path as git prints it.
    pub fn name(&self) -> String {
        let first = String::from_utf8_lossy(self.0.first().map_or(&[], Vec::as_slice));
        let name = first.rsplit_once(" \"b/").or_else(|| first.rsplit_once(" b/"));
        name.map_or(&*first, |(_, name)| name.trim_end_matches('"')).into()
    }

    /// Counts the lines before the first hunk or the binary data.
    fn header(&self) -> usize {
        self.0.iter().take_while(|line| !line.starts_with(b"@@ ") && *line != BINARY).count()
    }

    /// Masks the paths and the file's lines, and says whether that has changed any. Git's own words stay.
    pub fn erase(&mut self, redactor: &Redactor) -> bool {
        let header = self.header();
        let is_binary = self.0.get(header).is_some_and(|line| line == BINARY);
        let (mut apart, mut content) = (Vec::new(), Vec::new());
        for (index, line) in self.0.iter().enumerate().take(if is_binary { header } else { usize::MAX }) {
            let lead = PATH_LINES.iter().find(|lead| line.starts_with(lead.as_bytes()));
            match line.first() {
                _ if line.ends_with(b" /dev/null") && index < header => {}
                _ if index < header => apart.extend(lead.map(|lead| vec![(index, lead.len())])),
                // The head of a hunk may quote the line that begins its function.
                Some(b'@') => {
                    apart.extend(memchr::memmem::find(line, b" @@").map(|at| vec![(index, at + 3)]))
                }
                Some(b'\\') | None => {}
                Some(_) => content.push((index, 1)),
            }
        }

        let mut has_changed = false;
        for places in apart.into_iter().chain([content]) {
            let parts: Vec<&[u8]> = places.iter().map(|(index, from)| &self.0[*index][*from..]).collect();
            let erased = redactor.erased(&parts, "\n", Fill::Placeholder);
            for ((index, from), erased) in places.into_iter().zip(erased) {
                has_changed |= erased.map(|erased| self.0[index].splice(from.., erased).count()).is_some();
            }
        }
        has_changed
    }

    /// Gives what the compressed data of a binary section holds of the file, before and after the change.
    pub fn binary_contents(&self) -> Vec<Vec<u8>> {
        let Some((_, data)) = self.0[self.header()..].split_first().filter(|(first, _)| *first == BINARY)
        else {
            return Vec::new();
        };
        let inflate = |block: &[Vec<u8>]| {
            let packed: Vec<u8> = block.iter().skip(1).filter_map(|line| decoded(line)).flatten().collect();
            let mut content = Vec::new();
            // What could be read before an error is searched all the same.
            let _ = flate2::read::ZlibDecoder::new(packed.as_slice()).read_to_end(&mut content);
            content
        };
        data.split(Vec::is_empty).map(inflate).collect()
    }

    /// Puts the lines of the `real` file back where this section expects to find a masked one, so that it applies and
    /// those lines stay as they are. `added` has the masked lines that earlier sections write, and gains this one's.
    pub fn fit(&mut self, real: &[u8], added: &mut HashSet<Vec<u8>>) {
        let real: Vec<&[u8]> = real.split(|byte| *byte == b'\n').collect();
        let (header, earlier, mut at) = (self.header(), added.clone(), 0_usize);
        for line in &mut self.0[header..] {
            let Some((&sign, text)) = line.split_first() else { continue };
            let is_masked = memchr::memmem::find(text, PLACEHOLDER.as_bytes()).is_some();
            match sign {
                b'@' => {
                    let digits = text.iter().skip(3).take_while(|byte| byte.is_ascii_digit());
                    at = digits.map(|digit| char::from(*digit)).collect::<String>().parse().unwrap_or(0);
                }
                b'+' if is_masked => drop(added.insert(text.to_vec())),
                b' ' | b'-' => {
                    if is_masked
                        && !earlier.contains(text)
                        && let Some(pattern) = unmasked(text)
                    {
                        let matching = (1_usize..).zip(&real).filter(|(_, real)| pattern.is_match(real));
                        if let Some((_, real)) = matching.min_by_key(|(number, _)| number.abs_diff(at)) {
                            *line = [&[sign], *real].concat();
                        }
                    }
                    at = at.saturating_add(1);
                }
                _ => {}
            }
        }
    }
}

/// Gives a pattern for every line that the `masked` one can have been.
pub fn unmasked(masked: &[u8]) -> Option<Regex> {
    let escaped = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    Regex::new(&format!("(?s-u)^{}$", escaped(masked).replace(&escaped(PLACEHOLDER.as_bytes()), ".+"))).ok()
}

/// Reads a line of git's base 85, whose first letter gives the number of its bytes.
fn decoded(line: &[u8]) -> Option<Vec<u8>> {
    let value = |symbol: &u8| BASE85.iter().position(|known| known == symbol);
    let (length, digits) = line.split_first()?;
    let mut bytes = Vec::new();
    for group in digits.chunks(5) {
        let word = group.iter().try_fold(0_u64, |word, digit| Some(word * 85 + value(digit)? as u64))?;
        bytes.extend((word as u32).to_be_bytes());
    }
    bytes.truncate(value(length)?.checked_sub(9)?);
    Some(bytes)
}

//! The fuzz target for the files that teammates share.

use super::Entry;

pub fn shared_entry(data: &[u8]) {
    let Ok(mut entry) = Entry::read(data) else { return };
    let (lines, texts) = entry.content.lines_and_texts();
    assert!(lines.iter().all(|line| !line.contains(char::is_control)));
    assert!(texts.iter().all(|text| !text.contains('\x1b')));

    // What one teammate has taken in and sends on, the next takes in too.
    assert!(Entry::read(&serde_json::to_vec(&entry).unwrap()).is_ok());
}

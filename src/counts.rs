//! How often termkeep has told an agent something. A count is the length of a file, so adding to it takes no lock.

use std::io::Write;

use crate::files;
use crate::home::Home;

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Told {
    Briefing,
    /// A check that failed behind an exit code of 0.
    HiddenFailure,
    Fix,
}

impl Told {
    /// A count is never worth an error.
    pub fn note(self, home: &Home) {
        if files::create_private_dir(&home.counts()).is_ok() {
            let _ =
                files::append_private(&home.counts().join(self.to_string())).map(|mut file| file.write(b"."));
        }
    }

    pub fn count(self, home: &Home) -> usize {
        files::size_of(&home.counts().join(self.to_string())) as usize
    }
}

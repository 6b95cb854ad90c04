//! Says whether the runs of a conversation have left some of the tests out, by the test files that its tree holds.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Past;
use super::selection::Check;
use crate::project::products;
use crate::shell_line::{Subject, matches};
use crate::work::runs::Present;

/// One runner takes the tests with any of these endings.
const JAVASCRIPT: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

fn language(file: &Path) -> &str {
    let ending = file.extension().and_then(OsStr::to_str).unwrap_or_default();
    if JAVASCRIPT.contains(&ending) { JAVASCRIPT[0] } else { ending }
}

/// Gives those of the test `files` that a run has taken whole, or `None` if its tests are not among them.
fn taken<'f>(run: &Subject, files: &'f [PathBuf]) -> Option<Vec<&'f PathBuf>> {
    let targets: Vec<PathBuf> = run.whole_targets().collect();
    let is_named = |file: &&PathBuf| {
        let holds = |target: &PathBuf| {
            file.starts_with(target) || matches(&target.to_string_lossy(), &file.to_string_lossy(), '/')
        };
        targets.iter().any(holds)
    };
    let named: Vec<&PathBuf> = files.iter().filter(is_named).collect();
    if !named.is_empty() || run.is_narrowed() {
        return Some(named);
    }
    let inside: Vec<&PathBuf> = files.iter().filter(|file| file.starts_with(&run.folder)).collect();
    (!inside.is_empty()).then_some(inside)
}

impl Past<'_> {
    /// Says whether the `checks` were limited to chosen tests, or together lack a test file in their own language.
    pub(super) fn leaves_tests_out(&self, checks: &[&Check]) -> bool {
        let root = &self.checkout.root;
        let runs = || checks.iter().flat_map(|check| &check.subjects);
        if runs().any(|run| run.folder == *root && !run.is_narrowed() && run.whole_targets().next().is_none())
        {
            return false;
        }
        let files = self.left.as_ref().and_then(Present::files).into_iter().flatten();
        let files: Vec<PathBuf> =
            files.filter(|file| products::holds_tests(file)).map(|file| root.join(file)).collect();
        let Some(each) = runs().map(|run| taken(run, &files)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let taken: HashSet<&PathBuf> = each.into_iter().flatten().collect();
        let languages: HashSet<&str> = taken.iter().map(|file| language(file)).collect();
        taken.is_empty()
            || files.iter().any(|file| !taken.contains(file) && languages.contains(language(file)))
    }
}

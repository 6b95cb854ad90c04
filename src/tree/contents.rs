//! The contents of files, which are in the store or still in the user's repository.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::{History, ObjectId};
use crate::project::Git;

/// Reads `HASH blob SIZE`. The line of an object that is missing gives nothing.
fn header(line: &[u8]) -> Option<(ObjectId, u64)> {
    let [id, "blob", size] = str::from_utf8(line).ok()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some((id.to_owned().try_into().ok()?, size.parse().ok()?))
}

impl History {
    fn ask(&self, git: Git, ids: &[ObjectId]) -> Result<Vec<u8>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        git.input(self.input(ids.iter().map(|id| format!("{id}\n")).collect::<String>().as_bytes())?).run()
    }

    /// Gives those of `wanted` that `git` has with at most `most` bytes, and takes all that it has out of `wanted`.
    pub(super) fn find(&self, git: Git, wanted: &mut BTreeSet<ObjectId>, most: u64) -> Result<Vec<ObjectId>> {
        let ids: Vec<ObjectId> = wanted.iter().cloned().collect();
        let lines = self.ask(git.args(["cat-file", "--batch-check"]), &ids)?;
        let found = lines.split(|byte| *byte == b'\n').filter_map(header);
        Ok(found.filter(|(id, size)| wanted.remove(id) && *size <= most).map(|(id, _)| id).collect())
    }

    /// Gives the size of each content that can be had.
    pub fn sizes(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<HashMap<ObjectId, u64>> {
        self.create()?;
        let (mut wanted, mut sizes) = (Vec::from_iter(ids), HashMap::new());
        for git in &[Self::store, Self::theirs][..1 + usize::from(self.checkout.is_git())] {
            let lines = self.ask(git(self).args(["cat-file", "--batch-check"]), &wanted)?;
            sizes.extend(lines.split(|byte| *byte == b'\n').filter_map(header));
            wanted.retain(|id| !sizes.contains_key(id));
        }
        Ok(sizes)
    }

    /// Gives the contents that can be had with at most `most` bytes each. The others were not saved, or have aged out.
    pub fn read(
        &self,
        ids: impl IntoIterator<Item = ObjectId>,
        most: u64,
    ) -> Result<HashMap<ObjectId, Vec<u8>>> {
        self.create()?;
        let (mut wanted, mut contents) = (ids.into_iter().collect(), HashMap::new());
        let sources = [Self::store, Self::theirs];
        for git in &sources[..1 + usize::from(self.checkout.is_git())] {
            let found = self.find(git(self), &mut wanted, most)?;
            let output = self.ask(git(self).args(["cat-file", "--batch"]), &found)?;
            let mut rest = &output[..];
            while let Some(end) = memchr::memchr(b'\n', rest) {
                let object = header(&rest[..end]);
                rest = &rest[end + 1..];
                if let Some((id, size)) = object
                    && let Some((content, after)) = rest.split_at_checked(usize::try_from(size)?)
                {
                    contents.insert(id, content.to_vec());
                    rest = after.get(1..).unwrap_or_default();
                }
            }
        }
        Ok(contents)
    }

    /// Copies contents of at most `most` bytes from the user's repository into the store, so that their `git gc` cannot
    /// take them, and marks them. Gives those that the store still lacks.
    pub fn keep(&self, ids: impl IntoIterator<Item = ObjectId>, most: u64) -> Result<BTreeSet<ObjectId>> {
        let (_shared, ids) = (self.share()?, BTreeSet::from_iter(ids));
        let lacking = self.copy(ids.clone(), most)?;
        self.mark(ids).map(|()| lacking)
    }

    /// Saves contents in the store, and gives their hashes. The caller has to protect them from the next sweep.
    pub fn write(&self, contents: &[Vec<u8>]) -> Result<Vec<ObjectId>> {
        self.write_with(self.store(), contents)
    }

    pub(super) fn write_with(&self, git: Git, contents: &[Vec<u8>]) -> Result<Vec<ObjectId>> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        let ((_shared, scratch), mut paths) = (self.scratch()?, Vec::new());
        for (number, content) in contents.iter().enumerate() {
            let path = scratch.path().join(number.to_string());
            std::fs::write(&path, content)?;
            paths.extend(path.as_os_str().as_encoded_bytes().iter().chain(b"\n"));
        }
        let git = git.args(["hash-object", "-w", "--no-filters", "--stdin-paths"]).input(self.input(&paths)?);
        git.text()?.lines().map(|id| id.to_owned().try_into()).collect()
    }

    /// Does the work of [`Self::keep`], without the mark.
    pub(super) fn copy(&self, mut lacking: BTreeSet<ObjectId>, most: u64) -> Result<BTreeSet<ObjectId>> {
        self.find(self.store(), &mut lacking, u64::MAX)?;
        if self.checkout.is_git() {
            let mut found = self.find(self.theirs(), &mut lacking.clone(), most)?;
            // The store cannot take the objects of a repository that names them by SHA-256.
            found.retain(|id| id.0.len() == 40);
            let pack =
                self.ask(self.theirs().args(["pack-objects", "-q", "--stdout", "--window=0"]), &found)?;
            if !pack.is_empty() {
                self.store().args(["unpack-objects", "-q"]).input(self.input(&pack)?).run()?;
            }
            for id in &found {
                lacking.remove(id);
            }
        }
        Ok(lacking)
    }
}

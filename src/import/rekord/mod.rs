//! Rekord's memories, snapshots and recordings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Tally;
use crate::ansi::Framer;
use crate::memory::model::{Author, Note, Status};
use crate::memory::{Memory, Places, Portable};
use crate::project::Project;
use crate::recording::cast::Data;
use crate::recording::{Exit, Fresh, Meta, Recorder, Recording, SessionId};
use crate::session::{Sessions, shell};
use crate::store::Place;
use crate::terminal::{Size, Terminal};
use crate::work::{Checkpoint, Patch, PatchKind, Work};
use crate::{clock, digest, files, text_file};

/// A memory or a snapshot. Go writes an empty list as `null`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WireRecord {
    id: String,
    project: PathBuf,
    agent: String,
    actor: String,
    source: String,
    session_id: Option<String>,
    session_name: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    status: String,
    title: String,
    body: String,
    note: Option<String>,
    tags: Option<Vec<String>>,
    related_files: Option<Vec<String>>,
    git: WireGit,
    created_at: String,
    updated_at: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireGit {
    branch: Option<String>,
    head: Option<String>,
    changed_files: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireMeta {
    id: String,
    name: String,
    created_at: String,
    shell: String,
    command: Option<Vec<String>>,
    cwd: PathBuf,
    cols: i64,
    rows: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireEvent {
    time_ms: u64,
    #[serde(rename = "type")]
    kind: String,
    data: String,
    cols: i64,
    rows: i64,
}

impl WireRecord {
    fn author(&self) -> Author {
        Author {
            agent: self.agent.clone(),
            actor: self.actor.clone(),
            source: self.source.clone(),
            session: self.session_id.clone().or(self.session_name.clone()),
        }
    }

    fn created_at(&self) -> i64 {
        clock::parse_iso(&self.created_at).unwrap_or_else(clock::now_ms)
    }
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = files::entries(dir).collect();
    paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().contains(".tmp-"));
    paths.sort();
    paths
}

fn json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    Ok(serde_json::from_str(&text_file::read(path)?)?)
}

/// `projects` and `recordings` are the two folders of a `~/.rekord`.
pub fn rekord(work: Work, projects: &Path, recordings: &Path) -> Result<Tally> {
    ensure!(
        projects.is_dir() || recordings.is_dir(),
        "there is no Rekord data in {} or {}",
        projects.display(),
        recordings.display()
    );
    let (mut tally, mut places) = (Tally::default(), Places::default());
    for folder in entries(projects) {
        let fallback = json::<serde_json::Value>(&folder.join("project.json"))
            .ok()
            .and_then(|project| Some(PathBuf::from(project["path"].as_str()?)));
        let dir = |record: &WireRecord| {
            [Some(record.project.clone()), fallback.clone()]
                .into_iter()
                .flatten()
                .find(|dir| dir.is_absolute())
                .context("it names no project")
        };
        let path = folder.join("memories.jsonl");
        if path.exists() {
            tally.json_lines(&path, |tally, number, _, record: WireRecord| {
                match dir(&record).and_then(|dir| Ok((dir, portable(record)?))) {
                    Ok((dir, line)) => {
                        let project = work.memory.place(&mut places, &dir)?.0;
                        tally.stored(1, work.memory.merge(project, vec![line])?);
                    }
                    Err(error) => tally.skip(&path, Some(number), error),
                }
                Ok(())
            })?;
        }
        for path in entries(&folder.join("snapshots")) {
            tally.read += 1;
            match json(&path).and_then(|record: WireRecord| snapshot(work, &dir(&record)?, &folder, &record))
            {
                Ok(new) => tally.stored(1, new.into()),
                Err(error) => tally.skip(&path, None, format!("{error:#}")),
            }
        }
    }
    for folder in entries(recordings).into_iter().filter(|path| path.is_dir()) {
        tally.read += 1;
        match json(&folder.join("metadata.json"))
            .and_then(|meta| recording(work.memory, work.sessions, &folder, meta, &mut tally))
        {
            Ok(new) => tally.stored(1, new.into()),
            Err(error) => tally.skip(&folder, None, format!("{error:#}")),
        }
    }
    Ok(tally)
}

fn portable(record: WireRecord) -> Result<Portable> {
    let (author, at) = (record.author(), record.created_at());
    let note = Note {
        title: Some(record.title).filter(|title| !title.is_empty() && *title != record.body),
        text: record.body,
        kind: record.kind.unwrap_or("note".into()),
        status: if record.status == "resolved" { Status::Resolved } else { Status::Open },
        tags: record.tags.unwrap_or_default(),
        files: record.related_files.unwrap_or_default(),
        updated_at: clock::parse_iso(&record.updated_at).unwrap_or(at),
        author,
        ..Note::default()
    };
    let line = Portable::new(record.id, at, note);
    line.check().map(|()| line)
}

fn snapshot(work: Work, dir: &Path, folder: &Path, record: &WireRecord) -> Result<bool> {
    ensure!(!record.id.is_empty() && !record.id.contains('/'), "it has no usable id");
    let project = work.memory.project_of(&Project::of(dir))?;
    if work.memory.store.read(|db| db.by_global_id(project, &record.id))?.is_some() {
        return Ok(false);
    }
    let mut checkpoint = Checkpoint {
        title: record.title.clone(),
        note: record.note.clone(),
        author: record.author(),
        workspace: dir.into(),
        branch: record.git.branch.clone(),
        commit: record.git.head.clone(),
        changed_files: record.git.changed_files.clone().unwrap_or_default(),
        folder: digest::uuid(),
        ..Checkpoint::default()
    };
    // The paths in the record are those of the machine that wrote it.
    for (kind, suffix) in [(PatchKind::Unstaged, "patch"), (PatchKind::Staged, "staged.patch")] {
        if let Ok(patch) = fs::read(folder.join("patches").join(format!("{}.{suffix}", record.id))) {
            files::create_private_dir(&work.checkpoint_dir(&checkpoint))?;
            files::replace(&work.patch_path(&checkpoint, kind), files::PRIVATE, &patch)?;
            checkpoint.patches.push(Patch { kind, bytes: patch.len() as u64 });
        }
    }
    work.memory
        .store
        .write(|db| {
            db.insert(
                record.id.clone(),
                Place { project, session: None, at: record.created_at() },
                checkpoint,
            )
        })
        .map(|_| true)
}

/// Records it again, so that it is masked and has a log and a screen. Typed input is left behind.
fn recording(
    memory: &Memory,
    sessions: &Sessions,
    folder: &Path,
    wire: WireMeta,
    tally: &mut Tally,
) -> Result<bool> {
    let (caller, started_at) =
        (&memory.caller, clock::parse_iso(&wire.created_at).context("it has no createdAt")?);
    let id = SessionId::at(started_at, &digest::of(["rekord", &wire.id])[..8]);
    let dir = caller.home.sessions().join(&id);
    if Recording::open(&dir).is_ok_and(|known| known.meta.end.is_some()) {
        return Ok(false);
    }
    let (path, mut events, mut lines) = (folder.join("events.jsonl"), Vec::new(), Tally::default());
    if path.exists() {
        lines.json_lines(&path, |_, _, _, event: WireEvent| {
            events.push(event);
            Ok(())
        })?;
    }
    tally.skipped += lines.skipped;
    tally.problems.extend(lines.problems.into_iter().take(3));
    let resize =
        |event: &WireEvent| Size::new(event.cols, event.rows).ok().filter(|_| event.kind == "resize");
    let size =
        events.iter().find_map(resize).or(Size::new(wire.cols, wire.rows).ok()).unwrap_or(Size::CLASSIC);
    let checkout = if wire.cwd.is_absolute() { Project::of(&wire.cwd) } else { caller.checkout() };
    let argv = caller.redactor.words(&wire.command.unwrap_or_else(|| vec![wire.shell]));
    let name = Some(crate::excerpt::line(&crate::ansi::strip(&wire.name), 128))
        .filter(|name| !name.is_empty())
        .unwrap_or(wire.id);
    let (scope, command, agent) = (checkout.keys(), shell::join(&argv), "rekord".into());
    let meta = Meta {
        id,
        name,
        project: checkout.root,
        scope,
        argv,
        command,
        cwd: wire.cwd,
        size,
        started_at,
        agent,
        shell: None,
        backend: Default::default(),
        host: None,
        end: None,
    };
    let _ = fs::remove_dir_all(&dir);
    files::create_private_dir(&dir)?;
    let mut recorder =
        Recorder::create(&dir, meta, caller.redactor.clone(), caller.config.storage.session_bytes())?;
    let (mut terminal, mut framer, mut at_ms, mut last_ms) =
        (Terminal::new(size), Framer::default(), 0_u64, 0);
    for event in &events {
        // Time starts again at 0 where two runs shared a folder.
        at_ms = at_ms.saturating_add(
            event.time_ms.saturating_sub(std::mem::replace(&mut last_ms, event.time_ms)).min(u32::MAX.into()),
        );
        if let Some(size) = resize(event).filter(|size| *size != terminal.size()) {
            terminal.resize(size);
            recorder.event(at_ms, &Data::Resize(size));
        } else if event.kind == "output" {
            let text = framer.text(event.data.as_bytes());
            terminal.write(&text);
            recorder.output(at_ms, &text, &terminal);
        }
        terminal.take_final_lines(|first, lines| recorder.lines(first, lines));
    }
    recorder.finish(at_ms, &terminal, Exit::Unknown, Fresh::default());
    ensure!(recorder.failure().is_none(), "{}", recorder.failure().unwrap_or_default());
    sessions.offer_name(&recorder.recording().meta).map(|()| true)
}

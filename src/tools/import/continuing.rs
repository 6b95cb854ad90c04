//! The briefing that `termkeep continue` starts an agent with, and the conversation that it is about.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use super::Toolbox;
use crate::agents::Agent;
use crate::agents::hook::continued;
use crate::import::{self, Reach};
use crate::memory::model::Summary;
use crate::store::{Conversation, ConversationKey, Db, Id, Kind, Select};
use crate::work::Focus;
use crate::{clock, excerpt};

/// An ambiguous reference is answered with this many choices.
const CHOICES: usize = 10;

impl Toolbox {
    /// Imports what hooks have not seen, and gives the briefing in its tags, with the memories in it.
    pub fn briefing_to_continue(&self, from: Option<&str>) -> Result<(String, Vec<Id>)> {
        self.catch_up();
        self.import_own(Reach::Recent)?;
        let focus = match from {
            None => Focus::Worktree,
            Some(reference) => Focus::Conversation(self.conversation(reference)?),
        };
        let (prompt, briefing) = continued::first_prompt(self.work(), focus)?;
        // Memories and another worktree's line are no work to go on with.
        let is_saved = briefing.task.is_some() || briefing.checkpoint.is_some();
        ensure!(
            !prompt.is_empty() && (from.is_some() || is_saved || self.has_conversation_here()?),
            "there is nothing to continue from: no agent's work is known in {}. Start the agent yourself, or name a \
             conversation of another worktree with --from",
            self.caller.project.root.display()
        );
        self.memory.deliver(briefing.delivered.iter().copied());
        Ok((prompt, briefing.delivered))
    }

    /// The conversations of a working tree that is gone count too.
    fn has_conversation_here(&self) -> Result<bool> {
        let project = self.memory.project()?;
        let all = self.memory.store.read(|db| db.conversations(project, i32::MAX as usize))?;
        let mut folders = all.iter().flat_map(|one| [&one.workspace, &one.last_workspace]).map(Path::new);
        Ok(folders.any(|folder| folder == self.caller.project.root || !folder.exists()))
    }

    fn import_own(&self, reach: Reach) -> Result<()> {
        let _announced = self.announce_import();
        // What hooks have captured comes first, so that the import finds it.
        self.work().take_in(super::no_deadline())?;
        import::own_transcripts(&self.memory, reach)?;
        self.derive_all()
    }

    fn conversation(&self, reference: &str) -> Result<ConversationKey> {
        if let Some(key) = self.find_conversation(reference)? {
            return Ok(key);
        }
        self.import_own(Reach::All)?;
        self.find_conversation(reference)?.with_context(|| {
            format!(
                "this project has no conversation {:?}; --from takes an id, the start of one, a summary:N of \
                 `termkeep resume`, or an agent's name",
                excerpt::line(reference, 80)
            )
        })
    }

    fn find_conversation(&self, reference: &str) -> Result<Option<ConversationKey>> {
        let project = self.memory.project()?;
        let here = self.caller.project.root.to_string_lossy();
        self.memory.store.read(|db| {
            let mut all = db.conversations(project, i32::MAX as usize)?;
            if let Some(exact) = all.iter().find(|one| one.name == reference) {
                return Ok(Some(exact.key));
            }
            if reference.starts_with("summary:") {
                let id = db.resolve(project, reference, Kind::Summary)?;
                let key = db.require::<Summary>(id)?.place().conversation;
                return Ok(key.filter(|key| all.iter().any(|one| one.key == *key)));
            }
            if let Ok(agent) = Agent::from_str(reference, true) {
                all.retain(|one| one.agent == agent.to_string());
                all.sort_by_key(|one| one.workspace != here);
                return latest_with_work(db, &all);
            }

            all.retain(|one| one.name.starts_with(reference));
            if all.len() > 1 {
                let choices: Result<String> = all.iter().take(CHOICES).map(|one| choice(db, one)).collect();
                bail!(
                    "{} conversations start with {reference:?}; give more of the id:{}",
                    all.len(),
                    choices?
                );
            }
            Ok(all.first().map(|one| one.key))
        })
    }
}

fn summary(db: &Db, conversation: &Conversation) -> Result<Summary> {
    Ok(db
        .newest::<Summary>(Select::Conversation(conversation.key))?
        .map(|record| record.body)
        .unwrap_or_default())
}

/// Passes over conversations that were only opened.
fn latest_with_work(db: &Db, conversations: &[Conversation]) -> Result<Option<ConversationKey>> {
    for conversation in conversations {
        let Summary { asked, last_reply, cut_off, .. } = summary(db, conversation)?;
        if !asked.is_empty() || !last_reply.is_empty() || cut_off.is_some() {
            return Ok(Some(conversation.key));
        }
    }
    Ok(None)
}

fn choice(db: &Db, conversation: &Conversation) -> Result<String> {
    let Conversation { name, agent, active_at, .. } = conversation;
    let asked =
        summary(db, conversation)?.asked.first().map(|asked| excerpt::line(asked, 60)).unwrap_or_default();
    Ok(format!("\n  {}  {agent}, {}  {asked}", excerpt::line(name, 100), clock::age(*active_at)))
}

//! Keeps a frame trace up to date while its session runs.

use std::path::PathBuf;
use std::sync::mpsc;

use anyhow::{Context, Result};

use crate::export::{DumpOptions, DumpSummary, FrameWriter};
use crate::render::Look;
use crate::session::{Session, Ticket};
use crate::tools::Toolbox;
use crate::work::endings;

type Job = Box<dyn FnOnce(&mut FrameWriter) + Send>;

/// A tracer on a thread of its own, since an emulator cannot move between threads.
#[derive(Clone)]
pub struct FrameDump {
    pub dir: PathBuf,
    session: Session,
    jobs: mpsc::Sender<Job>,
}

impl FrameDump {
    pub fn start(tools: &Toolbox, session: &Session, options: DumpOptions, look: Look) -> Result<Self> {
        let source = session.source()?;
        let backend = session.meta().backend;
        let view = backend
            .runs_in_node()
            .then(|| tools.sessions.backends().view(backend, &source, 0))
            .transpose()?;
        let (jobs, queue) = mpsc::channel::<Job>();
        let (started, outcome) = mpsc::channel();
        let dump = Self { dir: options.dir.clone(), session: session.clone(), jobs };
        std::thread::spawn(move || match FrameWriter::start(options, look, source, view) {
            Ok(mut writer) => started.send(Ok(())).map(|()| queue.iter().for_each(|job| job(&mut writer))),
            Err(error) => started.send(Err(error)),
        });
        outcome.recv()??;

        let follower = dump.clone();
        let session = session.clone();
        std::thread::spawn(move || {
            session.follow(&Ticket::default(), || {
                Ok(Some(follower.ask(FrameWriter::catch_up)?.unwrap_or(u64::MAX)))
            })?;
            follower.ask(FrameWriter::flush)
        });
        Ok(dump)
    }

    pub fn finish(&self) -> Result<DumpSummary> {
        let commands = endings::commands(&self.session);
        self.ask(|writer| writer.finish(commands))
    }

    pub fn ask<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut FrameWriter) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = mpsc::channel();
        let _ = self.jobs.send(Box::new(move |writer| drop(answer.send(job(writer)))));
        answered.recv().context("the trace has stopped")?
    }
}

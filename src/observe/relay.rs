//! Gets a copy of what a check prints, and lets it reach the place where it would have gone.
//!
//! A terminal stays the check's own, and so does a file, which is read afterwards. Anything else gets a pipe in front.
//!
//! A file gets no pipe, because a program that exits without flushing can lose output on a pipe that a file
//! would get.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Seek, SeekFrom};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;

use super::keeper::Keeper;

/// A pipe holds this much.
const PIPE_BYTES: usize = 64 << 10;
/// A check whose output would have fitted the pipe has this long to end after its reader has gone, as with a slower reader.
const GRACE: Duration = Duration::from_millis(25);

/// The standard output and the standard error of this process, on their way to being the check's.
pub struct Streams {
    pipes: Vec<Piped>,
    /// Each file is open at the place where the check starts to write, and has the number of its stream.
    files: Vec<(usize, File)>,
    buffer: Vec<u8>,
    pub is_cut_short: bool,
}

struct Piped {
    /// It serves these streams: both if they are the same, so that their order is kept.
    streams: &'static [usize],
    source: PipeReader,
    is_to_pipe: bool,
    passed: usize,
    has_ended: bool,
}

fn standard(stream: usize) -> BorrowedFd<'static> {
    [rustix::stdio::stdout(), rustix::stdio::stderr()][stream]
}

/// Opens the file behind a stream for reading, at the place of the next write.
fn reopen(stream: usize) -> io::Result<File> {
    let fd = standard(stream);
    #[cfg(target_vendor = "apple")]
    let path = rustix::fs::getpath(fd)?.to_string_lossy().into_owned();
    #[cfg(not(target_vendor = "apple"))]
    let path = format!("/proc/self/fd/{}", stream + 1);
    let mut file = File::open(path)?;
    let appends = rustix::fs::fcntl_getfl(fd)?.contains(OFlags::APPEND);
    file.seek(if appends { SeekFrom::End(0) } else { SeekFrom::Start(rustix::fs::tell(fd)?) })?;
    Ok(file)
}

fn wait(fds: &mut [PollFd], limit: Option<Duration>) -> bool {
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    poll(fds, limit.as_ref()).is_ok_and(|ready| ready > 0)
}

fn write_all(fd: BorrowedFd, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match rustix::io::write(fd, bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(wait(&mut [PollFd::new(&fd, PollFlags::OUT)], None)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

impl Streams {
    /// Gives the streams, and the pipe that the check is to have in place of each, if any.
    pub fn open() -> io::Result<(Self, [Option<PipeWriter>; 2])> {
        let stats = [rustix::fs::fstat(standard(0))?, rustix::fs::fstat(standard(1))?];
        let are_same = (stats[0].st_dev, stats[0].st_ino) == (stats[1].st_dev, stats[1].st_ino);
        let groups: &[&'static [usize]] = if are_same { &[&[0, 1]] } else { &[&[0], &[1]] };

        let (mut pipes, mut files, mut ends) = (Vec::new(), Vec::new(), [None, None]);
        for &streams in groups.iter().filter(|streams| !standard(streams[0]).is_terminal()) {
            let kind = FileType::from_raw_mode(stats[streams[0]].st_mode);
            if kind == FileType::RegularFile {
                files.extend(reopen(streams[0]).map(|file| (streams[0], file)));
                continue;
            }
            let (source, end) = io::pipe()?;
            for &stream in streams {
                ends[stream] = Some(end.try_clone()?);
            }
            pipes.push(Piped {
                streams,
                source,
                is_to_pipe: kind == FileType::Fifo,
                passed: 0,
                has_ended: false,
            });
        }
        Ok((Self { pipes, files, buffer: vec![0; PIPE_BYTES], is_cut_short: false }, ends))
    }

    pub fn has_any(&self) -> bool {
        !self.pipes.is_empty() || !self.files.is_empty()
    }

    /// Lets go of the standard descriptors that no pipe feeds, so that their other ends do not wait for this process.
    pub fn release_idle(&self) {
        let Ok(null) = File::options().read(true).write(true).open("/dev/null") else { return };
        let is_idle = |stream| !self.pipes.iter().any(|pipe| pipe.streams.contains(&stream));
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = is_idle(0).then(|| rustix::stdio::dup2_stdout(&null));
        let _ = is_idle(1).then(|| rustix::stdio::dup2_stderr(&null));
    }

    /// Relays until there is something to read on `news`, or without that until the last writer has gone.
    pub fn relay(&mut self, news: Option<BorrowedFd>, mut keeper: Option<&mut Keeper>) {
        while news.is_some() || !self.pipes.is_empty() {
            let mut fds = Vec::new();
            for pipe in &self.pipes {
                fds.push(PollFd::new(&pipe.source, PollFlags::IN));
                // A pipe tells that its reader has gone, so the check's very next write can fail as it would have.
                let watched = if pipe.is_to_pipe { standard(pipe.streams[0]) } else { pipe.source.as_fd() };
                fds.push(PollFd::from_borrowed_fd(watched, PollFlags::HUP));
            }
            fds.extend(news.map(|news| PollFd::from_borrowed_fd(news, PollFlags::IN)));
            wait(&mut fds, None);
            let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
            if news.is_some() && ready.last() == Some(&true) {
                return;
            }

            for (pipe, ready) in self.pipes.iter_mut().zip(ready.chunks(2)) {
                let has_reader = !(pipe.is_to_pipe && ready[1])
                    && (!ready[0] || pipe.pass(&mut self.buffer, keeper.as_deref_mut()).is_ok());
                if !has_reader {
                    self.is_cut_short |= !pipe.ends_in_grace(&mut self.buffer, keeper.as_deref_mut());
                    pipe.has_ended = true;
                }
            }
            self.close_ended();
        }
    }

    /// Takes all that the check has written before its end, and no more, since a daemon may write on for ever.
    pub fn drain(&mut self, keeper: &mut Keeper) {
        for pipe in &mut self.pipes {
            let end = pipe.passed + rustix::io::ioctl_fionread(&pipe.source).unwrap_or(0) as usize;
            while pipe.passed < end && !pipe.has_ended {
                let _ = pipe.pass(&mut self.buffer, Some(keeper));
            }
        }
        for (stream, mut file) in self.files.drain(..) {
            let len = file.metadata().map_or(0, |meta| meta.len());
            let written = len.saturating_sub(file.stream_position().unwrap_or(len));
            let mut rest = file.take(written);
            while let Ok(count @ 1..) = rest.read(&mut self.buffer) {
                keeper.take(stream, &self.buffer[..count]);
            }
        }
        self.close_ended();
    }

    fn close_ended(&mut self) {
        if self.pipes.iter().any(|pipe| pipe.has_ended) {
            self.pipes.retain(|pipe| !pipe.has_ended);
            self.release_idle();
        }
    }
}

impl Piped {
    /// Passes on one read. It fails if the destination takes no more.
    fn pass(&mut self, buffer: &mut [u8], keeper: Option<&mut Keeper>) -> Result<(), Errno> {
        let count = match self.source.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            read => read.unwrap_or(0),
        };
        self.has_ended = count == 0;
        self.passed += count;
        let written = write_all(standard(self.streams[0]), &buffer[..count]);
        if let Some(keeper) = keeper {
            keeper.take(self.streams[0], &buffer[..count]);
        }
        written
    }

    /// Says whether the check had no more to write when its reader left.
    fn ends_in_grace(&mut self, buffer: &mut [u8], mut keeper: Option<&mut Keeper>) -> bool {
        let deadline = Instant::now() + GRACE;
        while !self.has_ended && self.passed <= PIPE_BYTES {
            let Some(left) = deadline.checked_duration_since(Instant::now()) else { break };
            if wait(&mut [PollFd::new(&self.source, PollFlags::IN)], Some(left)) {
                let _ = self.pass(buffer, keeper.as_deref_mut());
            }
        }
        self.has_ended
    }
}

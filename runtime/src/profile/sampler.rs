//! The profile of processor time.
//!
//! Each thread has a timer on its own processor time, and takes a sample of itself in the handler of
//! SIGPROF. One timer for the process would fall short once several cores are busy, and would interrupt
//! threads that are not ours. A handler can neither allocate nor lock, so samples go through a pipe to a thread
//! that counts equal stacks. Memory then grows with their variety, not with time.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use super::thread::{Activity, Thread, catch_timers};
use super::{Counts, Measure, Profile, written_frames};
use crate::Instance;

const WORD: usize = size_of::<usize>();

#[derive(Default)]
pub(super) struct Sampler {
    pub state: Mutex<State>,
    /// It is never closed while a thread of the instance might be in the handler.
    pipe: OnceLock<(PipeReader, PipeWriter)>,
    /// How many periods have found the pipe full.
    lost: AtomicU64,
}

#[derive(Default)]
pub(super) struct State {
    pub threads: Vec<Thread>,
    pub session: Option<Session>,
}

pub(super) struct Session {
    pub period: Duration,
    start: SystemTime,
    counter: JoinHandle<Counts>,
}

impl Instance {
    /// Takes a sample whenever a thread has run for another `period`.
    pub fn start_profile(&self, period: Duration) -> io::Result<()> {
        if self.options.confinement.is_some() {
            return Err(io::Error::other("an embedded script cannot take its host's signals"));
        }
        let sampler = self.state::<Sampler>();
        let state = &mut *sampler.state.lock().unwrap();
        if state.session.is_some() {
            return Err(io::Error::other("cpu profiling already in use"));
        }

        let reader = sampler.open_pipe()?;
        let counter = thread::Builder::new().name("gol-profile".into()).spawn(|| count(reader))?;
        state.session = Some(Session { period, start: SystemTime::now(), counter });

        catch_timers();
        let started = state.threads.iter_mut().try_for_each(|thread| thread.start_timer(period));
        if started.is_err() {
            sampler.end_session(state);
        }
        started
    }

    /// None if no profile is being taken.
    pub fn stop_profile(&self) -> Option<Profile> {
        let sampler = self.state::<Sampler>();
        let (period, start, counts) = sampler.end_session(&mut sampler.state.lock().unwrap())?;

        let describe = |address| match Activity::frame_at(address) {
            Some(frame) => vec![frame],
            None => written_frames(self.program(), address),
        };
        let duration = start.elapsed().unwrap_or_default();
        Some(Profile { start, duration, ..Profile::new(Measure::Time(period), counts, describe) })
    }
}

impl Sampler {
    fn open_pipe(&self) -> io::Result<PipeReader> {
        if self.pipe.get().is_none() {
            let (reader, writer) = io::pipe()?;
            rustix::io::ioctl_fionbio(&writer, true)?;
            self.pipe.get_or_init(|| (reader, writer));
        }
        self.pipe.get().expect("it has been made").0.try_clone()
    }

    fn end_session(&self, state: &mut State) -> Option<(Duration, SystemTime, Counts)> {
        let Session { period, start, counter } = state.session.take()?;
        state.threads.iter_mut().for_each(Thread::stop_timer);
        while !self.write(&[0, 0]) && !counter.is_finished() {
            thread::yield_now();
        }

        let mut counts = counter.join().expect("counting does not panic");
        if let lost @ 1.. = self.lost.swap(0, Relaxed) {
            counts.insert(vec![Activity::Lost as usize], lost);
        }
        Some((period, start, counts))
    }

    /// `sample` is how many periods it stands for, the length of its stack, and that stack. It is safe in a handler.
    pub fn send(&self, sample: &[usize]) {
        if !self.write(sample) {
            self.lost.fetch_add(sample[0] as u64, Relaxed);
        }
    }

    /// A pipe takes so few bytes all at once, or not at all.
    fn write(&self, words: &[usize]) -> bool {
        // SAFETY: words are bytes without padding.
        let bytes =
            unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), size_of_val(words)) };
        self.pipe.get().is_some_and(|(_, writer)| rustix::io::write(writer, bytes).is_ok())
    }
}

/// Reads samples up to one that stands for no period, or until the instance is gone.
fn count(mut pipe: PipeReader) -> Counts {
    let mut read = |words: usize| {
        let mut bytes = vec![0; words * WORD];
        pipe.read_exact(&mut bytes).ok()?;
        Some(Vec::from_iter(bytes.as_chunks().0.iter().map(|&word| usize::from_ne_bytes(word))))
    };

    let mut counts = Counts::default();
    while let Some(&[periods @ (1..), depth]) = read(2).as_deref()
        && let Some(stack) = read(depth)
    {
        *counts.entry(stack).or_default() += periods as u64;
    }
    counts
}

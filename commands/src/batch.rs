//! Works on many inputs at once, under one progress bar.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

/// Steps of the progress bar for each job.
const STEPS: u64 = 1000;

/// One job's part of the bar.
pub struct Progress<'a> {
    bar: &'a ProgressBar,
    shown: AtomicU64,
}

impl Progress<'_> {
    pub fn set(&self, share: f64) {
        let step = ((share * STEPS as f64) as u64).min(STEPS);
        let before = self.shown.fetch_max(step, Ordering::Relaxed);
        if step > before {
            self.bar.inc(step - before);
        }
    }
}

/// Does the `work` for each job, on a thread for each processor unless `threads` is given, and hands the results to
/// `tell` in order. Returns whether all went well. It stops early only if `tell` fails.
pub fn run<Job: Sync, Done: Send>(
    jobs: &[Job],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&Job, &Progress) -> Result<Done> + Sync,
    tell: impl Fn(&Job, &Result<Done>) -> Result<()>,
) -> Result<bool> {
    let style = ProgressStyle::with_template("{wide_bar} {percent:>3} %, {eta} left")?;
    let bar = ProgressBar::new(STEPS * jobs.len() as u64).with_style(style);
    let threads = threads.map_or_else(std::thread::available_parallelism, Ok)?.get().min(jobs.len());

    let (senders, results): (Vec<_>, Vec<_>) = jobs.iter().map(|_| mpsc::channel()).unzip();
    let queue = Mutex::new(jobs.iter().zip(senders));
    let all_well = std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                // Sending fails once telling has, and then nobody wants the rest.
                std::iter::from_fn(|| queue.lock().ok()?.next()).try_for_each(|(job, sender)| {
                    let progress = Progress { bar: &bar, shown: AtomicU64::new(0) };
                    let result = work(job, &progress);
                    progress.set(1.0);
                    sender.send(result).ok()
                })
            });
        }
        jobs.iter().zip(results).try_fold(true, |all_well, (job, result)| {
            let result = result.recv()?;
            bar.suspend(|| tell(job, &result))?;
            Ok(all_well && result.is_ok())
        })
    });
    bar.finish_and_clear();
    all_well
}

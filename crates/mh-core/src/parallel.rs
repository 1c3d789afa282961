//! Coarse tasks on rayon's current pool.
//!
//! Rayon's own functions are compiled anew for every closure, to several kilobytes each. These hand
//! it trait objects, so that it is compiled once, at some tens of nanoseconds a task.

use std::sync::Mutex;

use rayon::prelude::*;

/// What `work` makes of each item, in order.
pub fn map<I: Send, O: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> O + Sync,
) -> Vec<O> {
    let tasks: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    run_numbered(tasks.len(), &|number| {
        let (item, answer) = &mut *tasks[number].lock().expect("each task is taken once");
        *answer = item.take().map(&work);
    });
    tasks.into_iter().filter_map(|task| task.into_inner().ok()?.1).collect()
}

/// Does `work` on each item.
pub fn for_each<I: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) + Sync) {
    map(items, work);
}

/// Does two things, side by side if a thread is free.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let (mut a, mut b) = (None, None);
    run_both(Box::new(|| a = Some(first())), Box::new(|| b = Some(second())));
    a.zip(b).expect("both have run")
}

/// Does `work` on a thread of the pool, which saves handing each of its own tasks over to the pool.
pub fn in_pool<A: Send>(work: impl FnOnce() -> A + Send) -> A {
    let mut answer = None;
    run_one(Box::new(|| answer = Some(work())));
    answer.expect("it has run")
}

type Task<'a> = Box<dyn FnOnce() + Send + 'a>;

#[inline(never)]
fn run_numbered(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_max_len(1).for_each(task);
}

#[inline(never)]
fn run_both(first: Task<'_>, second: Task<'_>) {
    rayon::join(first, second);
}

#[inline(never)]
fn run_one(task: Task<'_>) {
    rayon::scope(|_| task());
}

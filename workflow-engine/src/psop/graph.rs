//! The edges as lists of indices, and their cycles and ancestry, without recursion.

use super::StepIndex;
use super::checked::Index;

/// One list per step, all in one allocation.
#[derive(Debug)]
pub(super) struct Lists<T> {
    /// Where each list starts, and where the last one ends.
    bounds: Vec<usize>,
    items: Vec<T>,
}

impl<T> Lists<T> {
    pub(super) fn new() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }

    pub(super) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.bounds.push(self.items.len());
    }

    pub(super) fn of(&self, step: usize) -> &[T] {
        &self.items[self.bounds[step]..self.bounds[step + 1]]
    }

    fn len(&self) -> usize {
        self.bounds.len() - 1
    }
}

impl Lists<Option<StepIndex>> {
    /// For each step, the steps that list it, in ascending order.
    pub(super) fn reversed(&self) -> Lists<StepIndex> {
        let mut bounds = vec![0; self.bounds.len()];
        self.items.iter().flatten().for_each(|target| bounds[target.get()] += 1);
        let mut total = 0;
        for bound in &mut bounds {
            total += *bound;
            *bound = total;
        }
        // Filling each list from its end leaves its bound at its start.
        let mut items = vec![StepIndex::new(0); total];
        for from in (0..self.len()).rev() {
            for target in self.of(from).iter().flatten() {
                bounds[target.get()] -= 1;
                items[bounds[target.get()]] = StepIndex::new(from);
            }
        }
        Lists { bounds, items }
    }
}

/// A depth-first walk along the edges.
pub(super) struct Walk<'a> {
    index: &'a Index,
    /// The steps in the order in which the walk left them: without cycles, descendants first.
    order: Vec<usize>,
    spans: Descent,
    has_cycle: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn new(index: &'a Index, mut on_cycle: impl FnMut(Cycle<'_>)) -> Self {
        let steps = index.targets.len();
        let (order, spans) = (Vec::with_capacity(steps), Descent(vec![(0, 0); steps]));
        let mut walk = Self { index, order, spans, has_cycle: false };
        let mut marks = vec![Mark::New; steps];
        // The steps being walked from, and the next edge of each.
        let (mut trail, mut edges) = (Vec::new(), Vec::new());
        let roots = (0..steps).filter(|&step| index.predecessors.of(step).is_empty());
        for start in roots.chain(0..steps) {
            let mut entering = (marks[start] == Mark::New).then_some(start);
            loop {
                if let Some(step) = entering.take() {
                    marks[step] = Mark::OnTrail(trail.len());
                    walk.spans.0[step].0 = walk.order.len();
                    trail.push(step);
                    edges.push(0..index.targets.of(step).len());
                }
                let Some(&step) = trail.last() else { break };
                let Some(edge) = edges.last_mut().and_then(Iterator::next) else {
                    marks[step] = Mark::Left;
                    walk.spans.0[step].1 = walk.order.len();
                    walk.order.extend(trail.pop());
                    edges.pop();
                    continue;
                };
                match index.targets.of(step)[edge].map(|target| (target.get(), marks[target.get()]))
                {
                    Some((target, Mark::New)) => entering = Some(target),
                    Some((_, Mark::OnTrail(first))) => {
                        walk.has_cycle = true;
                        on_cycle(Cycle {
                            steps: &trail[first..],
                            last_step: step,
                            last_edge: edge,
                        });
                    }
                    Some((_, Mark::Left)) | None => {}
                }
            }
        }
        walk
    }

    /// The positions of the `(from, to)` pairs between which no edges lead. In a graph with a
    /// cycle there are none, since mending the cycle will change who comes before whom.
    ///
    /// The walk itself answers for parents and for steps on one chain. Other pairs cost a sweep of
    /// the steps between the two, which 64 sources share.
    pub(super) fn unreachable(&self, pairs: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
        let (mut unreachable, mut open) = (Vec::new(), Vec::new());
        for (pair, (from, to)) in pairs.enumerate().filter(|_| !self.has_cycle) {
            match self.spans.leads(from, to) {
                Some(false) => unreachable.push(pair),
                None if !self.is_parent(from, to) => {
                    open.push(Question { high: self.rank(from), low: self.rank(to), pair });
                }
                Some(true) | None => {}
            }
        }
        open.sort_unstable_by_key(|question| question.high);
        let by_source: Vec<_> = open.chunk_by(|a, b| a.high == b.high).collect();
        for batch in by_source.chunks(u64::BITS as usize) {
            self.sweep(batch, &mut unreachable);
        }
        unreachable.sort_unstable();
        unreachable
    }

    /// Gives each source of `batch` a bit, and lets the bits flow down the edges.
    fn sweep(&self, batch: &[&[Question]], unreachable: &mut Vec<usize>) {
        let questions =
            || (0..).zip(batch).flat_map(|(bit, all)| all.iter().map(move |q| (bit, q)));
        let low = questions().map(|(_, question)| question.low).min().unwrap_or_default();
        let high = questions().map(|(_, question)| question.high).max().unwrap_or_default();
        let mut reached = vec![0_u64; high - low + 1];
        questions().for_each(|(bit, question)| reached[question.high - low] |= 1 << bit);
        for rank in (low..=high).rev() {
            let bits = reached[rank - low];
            if bits != 0 {
                let targets = self.index.targets.of(self.order[rank]).iter().flatten();
                let slots = targets.filter_map(|target| self.rank(target.get()).checked_sub(low));
                slots.for_each(|slot| reached[slot] |= bits);
            }
        }
        let missed =
            questions().filter(|(bit, question)| reached[question.low - low] >> bit & 1 == 0);
        unreachable.extend(missed.map(|(_, question)| question.pair));
    }

    fn is_parent(&self, from: usize, to: usize) -> bool {
        self.index.predecessors.of(to).binary_search(&StepIndex::new(from)).is_ok()
    }

    fn rank(&self, step: usize) -> usize {
        self.spans.0[step].1
    }
}

/// For each step, the stretch of a [`Walk`]'s order that was walked from it. The step ends it.
#[derive(Debug)]
pub(super) struct Descent(Vec<(usize, usize)>);

impl Descent {
    pub(super) fn new(index: &Index) -> Self {
        Walk::new(index, |_| {}).spans
    }

    /// Whether edges lead from one step to the other, where the walk alone tells.
    pub(super) fn leads(&self, from: usize, to: usize) -> Option<bool> {
        let ((first, high), (_, low)) = (self.0[from], self.0[to]);
        (low >= first).then_some(low < high)
    }
}

/// Steps that each lead to the next, and the edge from the last back to the first.
pub(super) struct Cycle<'a> {
    pub(super) steps: &'a [usize],
    pub(super) last_step: usize,
    pub(super) last_edge: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    New,
    OnTrail(usize),
    Left,
}

/// Whether edges lead from the step of rank `high` to that of rank `low`.
struct Question {
    high: usize,
    low: usize,
    pair: usize,
}

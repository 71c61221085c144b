//! The three-way merge, on values.

use foldhash::HashMap;
use forelook_object::Step;
use forelook_yaml::{Str, Value};

use crate::changes::{Cursor, fields, index};
use crate::schema::Shape;
use crate::sequence::{has_moved, interleave, is_reordered, merge_items, merge_lines, merge_order};
use crate::text::Rewrite;
use crate::{Change, Error, Format, Schemas, changes, exclusive, hidden, objects};

/// Brings what changed from `base` to `source` into `local`.
pub struct Merge<'a> {
    pub format: Format,
    /// What the source last supplied. Without it, every difference is a conflict.
    pub base: Option<&'a str>,
    pub local: &'a str,
    pub source: &'a str,
    pub schemas: &'a Schemas,
    /// Asked before each change to a local value.
    pub allows: &'a dyn Fn(&Change) -> bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Merged {
    pub text: String,
    pub conflicts: Vec<Conflict>,
}

/// A place where the local value stayed although the source changed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// From the local value to the source's.
    pub change: Change,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    BothChanged,
    /// [`Merge::allows`] said no.
    Withheld,
    /// The source removes what was edited locally.
    DeleteShadowed,
    /// The source edits what was removed locally.
    UnresolvedPath,
    /// The sides chose alternatives that cannot stand together. The place is the map that holds them.
    ExclusiveWithheld,
}

impl Conflict {
    pub(crate) fn of_both_sides(change: Change) -> Self {
        let reason = match (&change.old, &change.new) {
            (None, _) => Reason::UnresolvedPath,
            (_, None) => Reason::DeleteShadowed,
            _ => Reason::BothChanged,
        };
        Self { change, reason }
    }
}

impl Merge<'_> {
    pub fn run(&self) -> Result<Merged, Error> {
        let stays = |conflicts| Ok(Merged { text: self.local.into(), conflicts });
        let Some(base_text) = self.base else {
            let differences = changes(self.format, self.local, self.source, self.schemas)?.into_iter();
            return stays(differences.map(|change| Conflict { change, reason: Reason::BothChanged }).collect());
        };
        if self.source == base_text || self.source == self.local {
            return stays(Vec::new());
        }
        let read = |text| objects::read(self.format, text);
        let (base, source) = (read(base_text)?, read(self.source)?);
        let local = if self.local == base_text { base.clone() } else { read(self.local)? };
        let mut conflicts = Vec::new();
        let mut merged = self.objects([&base, &local, &source], &mut conflicts);
        if self.local != base_text {
            hidden::keep(self.format, [base_text, self.local, self.source], &mut merged, &mut conflicts)?;
        }
        let text = if self.local == base_text && conflicts.is_empty() {
            self.source.into()
        } else if local.is_empty() && merged.is_empty() {
            self.local.into()
        } else {
            let (format, local, source) = (self.format, self.local, Some(self.source));
            Rewrite { format, base: self.base, local, source, taken: None }.to(&merged)?
        };
        Ok(Merged { text, conflicts })
    }

    fn objects(&self, texts: [&[Value]; 3], conflicts: &mut Vec<Conflict>) -> Vec<Value> {
        let [base, local, source] = texts;
        if base == source || local == source {
            return local.to_vec();
        }
        let is_emptied = local.is_empty() && !base.is_empty();
        let Some(names) = objects::names(self.format, texts).filter(|_| !is_emptied) else {
            let change = Change::of_whole_text(local, source);
            match base == local {
                true if (self.allows)(&change) => return source.to_vec(),
                true => conflicts.push(Conflict { change, reason: Reason::Withheld }),
                false => conflicts.push(Conflict::of_both_sides(change)),
            }
            return local.to_vec();
        };
        let objects = [0, 1, 2].map(|side| index(&names[side], texts[side]));
        let merge = |name: &String| {
            let sides = objects.each_ref().map(|side| side.get(name).copied());
            let cursor = Cursor::new(name, [sides[1], sides[2]]);
            let shape = self.schemas.shape(self.format, sides[2].unwrap_or(&cursor.document));
            Walk { merge: self, cursor, conflicts }.values(sides, shape)
        };
        merge_order(&names[0], &names[1], &names[2]).into_iter().filter_map(merge).collect()
    }
}

/// The base, the local value and the source's.
type Sides<'v> = [Option<&'v Value>; 3];

struct Walk<'a> {
    merge: &'a Merge<'a>,
    cursor: Cursor,
    conflicts: &'a mut Vec<Conflict>,
}

impl Walk<'_> {
    fn conflict(&mut self, [_, local, source]: Sides, reason: Reason) {
        self.conflicts.push(Conflict { change: self.cursor.change(local, source), reason });
    }

    fn allows(&self, old: Option<&Value>, new: Option<&Value>) -> bool {
        (self.merge.allows)(&self.cursor.change(old, new))
    }

    fn descend(&mut self, step: Step, sides: Sides, shape: Shape) -> Option<Value> {
        let shape = self.cursor.enter(step, shape);
        let merged = self.values(sides, shape);
        self.cursor.leave();
        merged
    }

    fn values(&mut self, sides: Sides, shape: Shape) -> Option<Value> {
        let [base, local, source] = sides;
        if base == source || local == source {
            return local.cloned();
        }
        let (old, null) = (base.map(Value::items).unwrap_or_default(), Value::Null);
        let merged = match (base, local, source) {
            (_, Some(ours @ Value::Map(_)), Some(theirs @ Value::Map(_))) => {
                return Some(self.maps([base.unwrap_or(&null), ours, theirs], shape));
            }
            (_, Some(Value::List(ours)), Some(Value::List(theirs)))
                if let [Some(a), Some(b), Some(c)] = [old, ours, theirs].map(|items| shape.steps(items)) =>
            {
                return Some(self.keyed_lists(sides, [&a, &b, &c], shape));
            }
            _ if base == local => Some(source.cloned()),
            (Some(Value::List(_)), Some(Value::List(ours)), Some(Value::List(theirs))) if shape.keys().is_empty() => {
                merge_items([old, ours, theirs]).map(Some)
            }
            (Some(Value::Str(old)), Some(Value::Str(ours)), Some(Value::Str(theirs))) => {
                merge_lines([old, ours, theirs]).map(|text| Some(text.into()))
            }
            _ => None,
        };
        match merged {
            Some(merged) if merged.as_ref() == local || self.allows(local, merged.as_ref()) => return merged,
            Some(_) => self.conflict(sides, Reason::Withheld),
            None => self.conflicts.push(Conflict::of_both_sides(self.cursor.change(local, source))),
        }
        local.cloned()
    }

    fn maps(&mut self, maps: [&Value; 3], shape: Shape) -> Value {
        let [_, local, source] = maps;
        let rivals = match self.merge.format {
            Format::Kubernetes => exclusive::rivals(&self.cursor.place.path.0, local, source),
            _ => Vec::new(),
        };
        let chosen = self.choose(maps, &rivals);
        let entry = |key: &Str| {
            let merged = match rivals.contains(&key) {
                true => chosen.get(key).cloned(),
                false => self.descend(Step::Field(key.clone()), maps.map(|map| map.get(key)), shape),
            };
            Some((key.clone(), merged?))
        };
        Value::Map(fields(local, source).filter_map(entry).collect())
    }

    /// The side that supplies all of `rivals`.
    fn choose<'v>(&mut self, maps: [&'v Value; 3], rivals: &[&Str]) -> &'v Value {
        let [base, local, source] = maps;
        let is_unchanged = |side: &Value| rivals.iter().all(|key| side.get(key) == base.get(key));
        let mut is_allowed = |key: &&Str| {
            self.cursor.enter(Step::Field((*key).clone()), Shape::PLAIN);
            let is_allowed = local.get(key) == source.get(key) || self.allows(local.get(key), source.get(key));
            self.cursor.leave();
            is_allowed
        };
        match (is_unchanged(local), is_unchanged(source)) {
            (_, true) => {}
            (true, _) if rivals.iter().all(&mut is_allowed) => return source,
            (true, _) => self.conflict(maps.map(Some), Reason::Withheld),
            _ => self.conflict(maps.map(Some), Reason::ExclusiveWithheld),
        }
        local
    }

    fn keyed_lists(&mut self, sides: Sides, steps: [&[Step]; 3], shape: Shape) -> Value {
        let [base, local, source] = steps;
        let items = [0, 1, 2].map(|side| index(steps[side], sides[side].map(Value::items).unwrap_or_default()));
        let mut order = interleave(local, source);
        if has_moved(base, source, local) && is_reordered(local, source) {
            let moved = interleave(source, local);
            let only_moved: Value = moved.iter().filter_map(|step| items[1].get(step).copied().cloned()).collect();
            match has_moved(base, local, source) {
                true => self.conflict(sides, Reason::BothChanged),
                false if self.allows(sides[1], Some(&only_moved)) => order = moved,
                false => self.conflict(sides, Reason::Withheld),
            }
        }
        let at = |step: &Step| items.each_ref().map(|side: &HashMap<_, _>| side.get(step).copied());
        order.into_iter().filter_map(|step| self.descend(step.clone(), at(step), shape)).collect()
    }
}

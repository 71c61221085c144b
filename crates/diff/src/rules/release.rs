//! What helm-controller does when a release changes.

use std::collections::BTreeSet;

use forelook_object::{FieldPath, ObjectId, Producer, Release, Role, flux, references};
use forelook_yaml::{Str, Value};

use super::{Examiner, MOST_NAMED, policy, versions};
use crate::compare::delta::Delta;
use crate::compare::roster::{Entry, Revision, shown_id};
use crate::format::words::{count, first_lines, some_of};
use crate::mask::{Masked, mask, public_id};
use crate::report::{Consequence, ConsequenceKind, Status};

/// More than other consequences name, since each is something to go and fix.
const MOST_VALUES: usize = 30;

/// One side of a release.
struct Side<'c> {
    producer: &'c Producer,
    release: &'c Release,
    declaration: Masked,
}

impl<'c> Side<'c> {
    fn of(producer: &'c Producer) -> Option<Self> {
        Some(Self { producer, release: producer.release.as_deref()?, declaration: mask(&producer.declaration) })
    }

    /// What Helm knows the release by. If one of these changes, it is another release.
    fn target(&self) -> [(&'static str, String); 3] {
        let (spec, id) = (&self.producer.declaration.value["spec"], &self.producer.id);
        let stated = |field| spec[field].as_str().filter(|text| !text.is_empty()).map(String::from);
        [
            ("release name", flux::release_name(id, spec)),
            ("target namespace", stated("targetNamespace").unwrap_or(id.namespace.to_string())),
            ("storage namespace", stated("storageNamespace").unwrap_or(id.namespace.to_string())),
        ]
    }
}

impl<'c> Examiner<'_, 'c> {
    /// Returns whether the release is uninstalled and installed again.
    pub(super) fn release(&mut self, entry: &Entry<'c>, deltas: &mut [Delta]) -> bool {
        let [Some(old), Some(new)] = entry.sides.map(|side| Side::of(side?)) else { return false };
        let chart = versions::chart_change([old.producer, new.producer]);
        let specs = [&old, &new].map(|side| &side.producer.declaration.value["spec"]);
        let is_stale = !deltas.is_empty() && self.is_chart_edit_ignored(&old, &new);
        // Flux upgrades for a new chart or new values, whether or not any object changes.
        let is_upgraded = chart.is_some()
            || old.release.values != new.release.values
            || specs[0]["postRenderers"] != specs[1]["postRenderers"]
            || !deltas.is_empty() && !is_stale;
        self.findings.charts.extend(chart.map(|chart| (new.producer, chart)));
        self.ignored_values(&old, &new);
        if is_stale {
            self.stale_chart(&new, deltas.iter_mut().filter(|_| !is_upgraded));
        }
        let is_reinstalled = self.reinstall(&old, &new, deltas);
        if is_upgraded && !is_reinstalled && !specs[1]["upgrade"]["disableHooks"].is_true() {
            self.upgrade_hooks(new.producer);
        }
        is_reinstalled
    }

    fn reinstall(&mut self, old: &Side, new: &Side, deltas: &[Delta]) -> bool {
        let differing = old.target().into_iter().zip(new.target()).filter(|(old, new)| old != new);
        let mut causes: Vec<_> = differing.map(|((what, _), _)| what).collect();
        let is_in_place = new.declaration["spec"]["upgrade"]["chartNameChangeStrategy"].text() == "InPlaceUpdate";
        causes.extend((old.release.chart != new.release.chart && !is_in_place).then_some("chart name"));
        if causes.is_empty() {
            return false;
        }
        let id = shown_id(new.producer);
        let message = format!("{id} will be uninstalled and installed again");
        self.report(
            Consequence::new(ConsequenceKind::Reinstall, &id, message).with([format!("new {}", causes.join(", "))]),
        );
        // Those that are removed have been reported.
        let removed = deltas.iter().filter(|delta| delta.status() == Status::Removed).map(|delta| &delta.latest.id);
        let removed: BTreeSet<&ObjectId> = removed.collect();
        let cause = format!("{id} is uninstalled first");
        self.endanger_contents(old.producer, "will be deleted and created again", &cause, |id| !removed.contains(id));
        true
    }

    fn upgrade_hooks(&mut self, release: &Producer) {
        let hooks = release.objects.iter().filter(|it| it.role == Role::Hook && policy::runs_on(it, "upgrade"));
        let ids = hooks.map(|hook| public_id(&ObjectId::of(&hook.value), hook));
        let names: Vec<_> = ids
            .filter(|id| matches!(id.kind.as_str(), "Job" | "Pod"))
            .map(|id| format!("{} {}", id.kind, id.name))
            .collect();
        if !names.is_empty() {
            let (id, noun) = (shown_id(release), if names.len() == 1 { "hook" } else { "hooks" });
            let message = format!("{id} runs upgrade {noun} {}", some_of(&names, MOST_NAMED));
            self.report(Consequence::new(ConsequenceKind::Hook, &id, message));
        }
    }

    /// Under the `ChartVersion` strategy, a chart from Git is packaged again only when its version or its HelmChart
    /// changes.
    fn is_chart_edit_ignored(&self, old: &Side, new: &Side) -> bool {
        let chart_spec = |side: &Side, revision: &Revision| {
            let declaration = &side.producer.declaration.value;
            match declaration["spec"].get("chartRef") {
                None => Some(declaration["spec"]["chart"]["spec"].clone()),
                Some(_) => {
                    let chart = references(declaration).into_iter().find(|id| id.kind == "HelmChart");
                    Some(revision.find(&chart?)?.value["spec"].clone())
                }
            }
        };
        let declared_in = new.producer.declaration.origin.as_ref().map(|origin| &origin.file);
        let mut edited = old.producer.changed_files.iter().chain(&new.producer.changed_files);
        new.release.is_local
            && (&old.release.chart, &old.release.version) == (&new.release.chart, &new.release.version)
            && edited.any(|file| Some(file) != declared_in)
            && chart_spec(new, &self.roster.head).is_some_and(|spec| {
                spec["reconcileStrategy"].text() != "Revision" && chart_spec(old, &self.roster.base) == Some(spec)
            })
    }

    fn stale_chart<'d, 'e: 'd>(&mut self, new: &Side, unapplied: impl Iterator<Item = &'d mut Delta<'e>>) {
        unapplied.for_each(|delta| delta.caveat = Some("not applied until the chart's version changes".into()));
        let id = shown_id(new.producer);
        let message = format!("Flux will not roll out the edit to the chart of {id}");
        let advice = "raise the version in Chart.yaml, or set reconcileStrategy: Revision".into();
        self.report(Consequence::new(ConsequenceKind::NotApplied, &id, message).with([advice]));
    }

    fn ignored_values(&mut self, old: &Side, new: &Side) {
        let (Some(unread_before), Some(unread)) = (&old.release.unread_values, &new.release.unread_values) else {
            return;
        };
        let values = Value::Map(old.release.values.clone());
        let was_read = |path: &&Vec<Str>| {
            path.iter().try_fold(&values, |value, key| value.get(key)).is_some()
                && !(1..=path.len()).any(|length| unread_before.contains(&path[..length]))
        };
        let origin = |path: &Vec<Str>| new.release.value_origins.iter().find(|(at, _)| at == path).map(|(_, at)| at);
        let ignored: Vec<_> = unread
            .iter()
            .filter(was_read)
            .map(|path| (FieldPath::of_fields(path.iter().cloned()), origin(path)))
            .collect();
        let id = shown_id(new.producer);
        let consequence = |what: String| {
            let message = format!("{} no longer reads {what}", id.qualified_name());
            Consequence::new(ConsequenceKind::IgnoredValue, &id, message)
        };
        match ignored.as_slice() {
            [] => {}
            [(path, origin)] => {
                self.report(Consequence { origin: origin.cloned(), ..consequence(format!("your value {path}")) })
            }
            several => {
                let lines = several.iter().map(|(path, at)| at.map_or(path.to_string(), |at| format!("{path} ({at})")));
                let what = format!("{} that you set", count(several.len(), "value"));
                self.report(consequence(what).with(first_lines(lines.collect(), MOST_VALUES)));
            }
        }
    }
}

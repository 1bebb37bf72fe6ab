//! The flags that follow from the declarations of the options.

use std::ffi::{OsStr, OsString};
use std::marker::PhantomData;

use clap::builder::{OsStringValueParser, PossibleValue, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint};

use super::source::input_path;
use crate::options::*;

/// Which of the options a command takes.
pub trait Selection {
    fn has(option: &Declaration) -> bool;
}

macro_rules! selections {
    ($($name:ident: $has:expr;)*) => {$(
        pub struct $name;

        impl Selection for $name {
            fn has(option: &Declaration) -> bool {
                let has: fn(&Declaration) -> bool = $has;
                has(option)
            }
        }
    )*};
}

selections! {
    // A matrix for the input is too long to type; `--matrix` places the result.
    ForModels: |option| *option != AFFINE && MODEL_GROUPS.iter().any(|group| group.all.contains(option));
    ForMeshFiles: |option| ForModels::has(option) || [ASCII, NORMALS].contains(option);
    ForConverting: |option| ForMeshFiles::has(option) || *option == LIKE;
    ForComparing: |option| ForModels::has(option) || CompareOptions::GROUP.all.contains(option);
    ForMetrics: |option| ForModels::has(option) || MetricsOptions::GROUP.all.contains(option);
    ForContours: |option| (ForModels::has(option) && of_contours(option)) || ContourOptions::GROUP.all.contains(option) || *option == ASCII;
    ForSamples: |option| ForModels::has(option) && of_contours(option) && !PlaceOptions::GROUP.all.contains(option) && ![SHARP, LABEL, NAMES].contains(option);
    ForDistances: |option| [SPACING, BOUNDS, RESOLUTION, UNITS].contains(option);
    ForMerging: |option| [ALLOW_EMPTY, ASCII, NORMALS].contains(option);
}

pub struct Declared<S>(JobOptions, PhantomData<S>);

impl<S> Declared<S> {
    /// The options that are given, with the observer and the like of `shared`.
    pub fn options(&self, shared: Pipeline) -> JobOptions {
        let (mut options, Pipeline { observer, temp_dir, hidden_files, .. }) = (self.0.clone(), shared);
        options.pipeline = Pipeline { observer, temp_dir, hidden_files, ..options.pipeline };
        options
    }
}

/// Checks a value, and keeps its text.
#[derive(Clone)]
struct Checker(&'static Declaration);

impl TypedValueParser for Checker {
    type Value = OsString;

    fn parse_ref(&self, command: &Command, flag: Option<&Arg>, text: &OsStr) -> Result<OsString, clap::Error> {
        let option = self.0;
        let check = move |text: OsString| option.set(&mut JobOptions::default(), &text).map(|()| text);
        OsStringValueParser::new().try_map(check).parse_ref(command, flag, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        let choices = self.0.syntax.choices;
        (!choices.is_empty()).then(|| Box::new(choices.iter().map(PossibleValue::new)) as _)
    }
}

fn flag(option: &'static Declaration) -> Arg {
    let (syntax, mut names) = (option.syntax, option.names().map(|name| name.replace('_', "-")));
    let repeats = if option.repeats { ". May be repeated" } else { "" };
    let bare = syntax.bare.map(|bare| format!(" [without a value: {bare}]")).unwrap_or_default();
    let flag = Arg::new(option.name())
        .long(names.next().unwrap_or_default())
        .visible_aliases(names)
        // No command takes a function, so this flag serves only to say that in its error.
        .hide(*option == LIPSCHITZ)
        .help(option.help() + repeats + &bare);
    if syntax.form == Form::Switch {
        return flag.action(ArgAction::SetTrue);
    }
    let action = if option.repeats { ArgAction::Append } else { ArgAction::Set };
    let flag = flag.action(action).value_name(syntax.placeholder).value_parser(Checker(option));
    match (syntax.bare, syntax.form) {
        (Some(bare), _) => flag.num_args(0..=1).require_equals(true).default_missing_value(bare),
        (_, Form::Path) => flag.value_hint(ValueHint::AnyPath),
        (_, Form::Word | Form::Colour | Form::SampleType | Form::Axis) => flag,
        _ => flag.allow_hyphen_values(true),
    }
}

impl<S: Selection> Args for Declared<S> {
    fn augment_args(command: Command) -> Command {
        let flags = |Group { heading, all }| {
            let heading_of = move |option| if BY_LABEL.contains(option) { "Choosing labels" } else { heading };
            all.iter().filter(|option| S::has(option)).map(move |option| flag(option).help_heading(heading_of(option)))
        };
        command.args(groups().flat_map(flags))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S: Selection> FromArgMatches for Declared<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = JobOptions::default();
        for option in declarations().filter(|option| S::has(option)) {
            let given = || matches.get_many::<OsString>(&option.name()).into_iter().flatten();
            let texts: Vec<OsString> = match option.syntax.form {
                Form::Switch => matches.get_flag(&option.name()).then(OsString::new).into_iter().collect(),
                Form::Path => given().map(|path| input_path(path.as_ref()).into()).collect(),
                _ => given().cloned().collect(),
            };
            texts.iter().for_each(|text| option.set(&mut options, text).expect("the value has been checked"));
        }
        Ok(Self(options, PhantomData))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

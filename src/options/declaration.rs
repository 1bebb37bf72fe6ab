//! What is known of one option, and the macro that declares a struct of them.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt;

use super::JobOptions;
use isomarch_core::error::{Result, bail};
use isomarch_core::hint;

pub type Parsed<T> = Result<T, String>;
type Condition = fn(&JobOptions) -> bool;

/// The shape of a value. A front end that has typed values turns them into text by this.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    Switch,
    Word,
    Path,
    Count,
    Number,
    /// A fraction or a count.
    Amount,
    /// A number or a rule.
    Level,
    /// A number or a name.
    Label,
    Numbers,
    Sizes,
    /// `LO:HI`.
    Ends,
    /// `LO:HI` for each axis.
    Spans,
    /// Ranges of indices.
    Ranges,
    Frames,
    Axis,
    Plane,
    /// An axis and an angle.
    Turn,
    Colour,
    SampleType,
}

/// How an option is written.
#[derive(Debug, Clone, Copy)]
pub struct Syntax {
    pub form: Form,
    /// What stands for the value in the help.
    pub placeholder: &'static str,
    /// All the words that it takes, if they are few.
    pub choices: &'static [&'static str],
    /// The value that is meant if the flag has none.
    pub bare: Option<&'static str>,
    pub aliases: &'static [&'static str],
    /// What the value must be, as the end of a sentence.
    requirement: &'static str,
}

/// The parser and the range of one kind of value.
pub struct Value<T> {
    pub syntax: Syntax,
    parser: Parser<T>,
    is_in_range: fn(&T) -> bool,
}

enum Parser<T> {
    Text(fn(&str) -> Parsed<T>),
    /// The name of a file need not be Unicode.
    Path(fn(&OsStr) -> T),
}

impl<T> Value<T> {
    pub const fn new(form: Form, placeholder: &'static str, parse: fn(&str) -> Parsed<T>) -> Self {
        let syntax = Syntax { form, placeholder, choices: &[], bare: None, aliases: &[], requirement: "" };
        Self { syntax, parser: Parser::Text(parse), is_in_range: |_| true }
    }

    pub const fn path(parse: fn(&OsStr) -> T) -> Self {
        Self { parser: Parser::Path(parse), ..Self::new(Form::Path, "FILE", |_| unreachable!()) }
    }

    pub const fn range(mut self, requirement: &'static str, is_in_range: fn(&T) -> bool) -> Self {
        (self.syntax.requirement, self.is_in_range) = (requirement, is_in_range);
        self
    }

    pub const fn called(mut self, placeholder: &'static str) -> Self {
        self.syntax.placeholder = placeholder;
        self
    }

    pub const fn choices(mut self, choices: &'static [&'static str]) -> Self {
        self.syntax.choices = choices;
        self
    }

    pub const fn bare(mut self, meant: &'static str) -> Self {
        self.syntax.bare = Some(meant);
        self
    }

    pub const fn aliases(mut self, aliases: &'static [&'static str]) -> Self {
        self.syntax.aliases = aliases;
        self
    }

    pub fn parse(&self, text: &OsStr) -> Parsed<T> {
        let value = match self.parser {
            Parser::Text(parse) => parse(text.to_str().ok_or("it is not valid Unicode")?)?,
            Parser::Path(parse) => parse(text),
        };
        if self.admits(&value) { Ok(value) } else { Err(format!("it must be {}", self.syntax.requirement)) }
    }

    pub fn admits(&self, value: &T) -> bool {
        (self.is_in_range)(value)
    }
}

/// Where the values of an option are kept.
pub trait Field<T: Clone> {
    const REPEATS: bool = false;

    fn store(&mut self, value: T);

    fn values(&self) -> Cow<'_, [T]>;
}

impl<T: Clone> Field<T> for T {
    fn store(&mut self, value: T) {
        *self = value;
    }

    fn values(&self) -> Cow<'_, [T]> {
        std::slice::from_ref(self).into()
    }
}

impl<T: Clone> Field<T> for Option<T> {
    fn store(&mut self, value: T) {
        *self = Some(value);
    }

    fn values(&self) -> Cow<'_, [T]> {
        self.as_slice().into()
    }
}

impl<T: Clone> Field<T> for Vec<T> {
    const REPEATS: bool = true;

    fn store(&mut self, value: T) {
        self.push(value);
    }

    fn values(&self) -> Cow<'_, [T]> {
        self.into()
    }
}

impl<T: Clone + PartialEq> Value<T> {
    pub const fn repeats<F: Field<T>>(&self) -> bool {
        F::REPEATS
    }

    /// `None` if the field has its default, and else whether it is in range.
    pub fn judge<F: Field<T>>(&self, field: &F, default: &F) -> Option<bool> {
        let values = field.values();
        (values != default.values()).then(|| values.iter().all(self.is_in_range))
    }
}

/// One option. In a message it prints as its name, which each front end spells its own way.
#[derive(Clone, Copy)]
pub struct Declaration {
    /// The name in capitals.
    pub(super) constant: &'static str,
    /// That of its struct. Two commands may each have their own option of one name.
    pub(super) group: &'static str,
    pub(super) comment: &'static [&'static str],
    pub syntax: Syntax,
    pub repeats: bool,
    pub(super) store: fn(&mut JobOptions, &OsStr) -> Parsed<()>,
    /// As [`Value::judge`].
    pub(super) judge: fn(&JobOptions) -> Option<bool>,
    /// For a narrowed option, its value and whether that is the one given.
    pub(super) narrowed: Option<(&'static str, Condition)>,
}

/// The options of one struct.
#[derive(Clone, Copy)]
pub struct Group {
    pub heading: &'static str,
    pub all: &'static [Declaration],
}

impl Declaration {
    pub fn name(&self) -> String {
        self.constant.to_ascii_lowercase()
    }

    /// Its name, and then its aliases.
    pub fn names(&self) -> impl Iterator<Item = String> {
        [self.name()].into_iter().chain(self.syntax.aliases.iter().map(|&alias| alias.into()))
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.constant.eq_ignore_ascii_case(name)
    }

    pub fn help(&self) -> String {
        let paragraph = self.comment.iter().take_while(|line| !line.is_empty()).copied().collect::<String>();
        paragraph.trim().trim_end_matches('.').replace('`', "")
    }

    /// Parses a value and checks its range. An option that repeats adds it to those before.
    pub fn set(&self, options: &mut JobOptions, text: &OsStr) -> Parsed<()> {
        (self.store)(options, text)
    }

    pub fn is_given(&self, options: &JobOptions) -> bool {
        self.narrowed.map_or_else(|| (self.judge)(options).is_some(), |(_, is_given)| is_given(options))
    }

    /// The same option, which counts as given only with a certain value.
    pub const fn narrowed(self, value: &'static str, is_given: Condition) -> Self {
        Self { narrowed: Some((value, is_given)), ..self }
    }

    pub(super) fn check(&self, options: &JobOptions) -> Result<()> {
        if (self.judge)(options) == Some(false) {
            bail!(InvalidOptions, "{self} must be {}", self.syntax.requirement);
        }
        Ok(())
    }
}

impl PartialEq for Declaration {
    fn eq(&self, other: &Self) -> bool {
        (self.constant, self.group) == (other.constant, other.group)
    }
}

impl fmt::Debug for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.constant)
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hint::of(&self.name()))?;
        self.narrowed.filter(|(value, _)| !value.is_empty()).map_or(Ok(()), |(value, _)| write!(f, " {value}"))
    }
}

/// Where a struct of options lies within `JobOptions`. It may be optional there.
pub trait Slot<G> {
    fn group(&self) -> Option<&G>;

    fn group_mut(&mut self) -> &mut G;
}

impl<G> Slot<G> for G {
    fn group(&self) -> Option<&G> {
        Some(self)
    }

    fn group_mut(&mut self) -> &mut G {
        self
    }
}

impl<G: Default> Slot<G> for Option<G> {
    fn group(&self) -> Option<&G> {
        self.as_ref()
    }

    fn group_mut(&mut self) -> &mut G {
        self.get_or_insert_default()
    }
}

/// Declares a public struct, its `Default`, a `Declaration` for each option, and the `Group` of those.
///
/// A field is `name: Type = default => CONSTANT = value;`. The default may be left out. With `CONSTANT in self`, the
/// struct itself is the `Field`, for an option that is kept in two. A field that ends before `=>` is no option.
macro_rules! options {
    (
        $(#[doc = $about:literal])*
        $group:ident at $($slot:ident).+, $heading:literal {$(
            $(#[doc = $comment:literal])*
            $field:ident: $type:ty $(= $default:expr)? $(=> $constant:ident $(in $whole:ident)? = $value:expr)?;
        )*}
    ) => {
        $(#[doc = $about])*
        #[derive(Debug, Clone, PartialEq)]
        #[non_exhaustive]
        pub struct $group {
            $($(#[doc = $comment])* pub $field: $type,)*
        }

        impl Default for $group {
            fn default() -> Self {
                Self { $($field: options!(@default $($default)?),)* }
            }
        }

        impl $group {
            #[doc(hidden)]
            pub const GROUP: $crate::options::Group = $crate::options::Group { heading: $heading, all: &[$($($constant,)?)*] };

            fn within(options: &$crate::options::JobOptions) -> Option<&Self> {
                $crate::options::declaration::Slot::group(&options.$($slot).+)
            }

            fn within_mut(options: &mut $crate::options::JobOptions) -> &mut Self {
                $crate::options::declaration::Slot::group_mut(&mut options.$($slot).+)
            }
        }

        $(options!(@field $group [$($comment)*] $field: $type; $($constant $(in $whole)? = $value)?);)*
    };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@field $group:ident $comment:tt $field:ident: $type:ty;) => {};
    (@field $group:ident $comment:tt $field:ident: $type:ty; $constant:ident in $whole:ident = $value:expr) => {
        options!(@declare $group $comment []: $group; $constant = $value);
    };
    (@field $group:ident $comment:tt $field:ident: $type:ty; $constant:ident = $value:expr) => {
        options!(@declare $group $comment [$field]: $type; $constant = $value);
    };
    (@declare $group:ident [$($comment:literal)*] [$($field:ident)?]: $type:ty; $constant:ident = $value:expr) => {
        pub const $constant: $crate::options::Declaration = $crate::options::Declaration {
            constant: stringify!($constant),
            group: stringify!($group),
            comment: &[$($comment),*],
            syntax: $value.syntax,
            repeats: $value.repeats::<$type>(),
            store: |options, text| {
                let value = $value.parse(text)?;
                Ok($crate::options::declaration::Field::store(&mut (*$group::within_mut(options))$(.$field)?, value))
            },
            judge: |options| $value.judge(&(*$group::within(options)?)$(.$field)?, &$group::default()$(.$field)?),
            narrowed: None,
        };
    };
}

/// A `Value` that is one of a few words, in any letter case.
macro_rules! choice {
    ($placeholder:literal: $($word:literal => $meaning:expr),+) => {
        $crate::options::declaration::Value::new($crate::options::Form::Word, $placeholder, |text| {
            $(if text.trim().eq_ignore_ascii_case($word) {
                return Ok($meaning);
            })+
            Err(format!("it must be one of '{}'", [$($word),+].join("', '")))
        })
        .choices(&[$($word),+])
    };
}

//! What many tools print alike. These rows are tried last.

use super::Role::*;
use super::*;

#[rustfmt::skip]
pub(super) const TOOLS: &[Tool] = &[Tool(&[], &[
    Row(Frame, "File \"", r#"^(E|\s)\s*File "(?<file>[^"]+)", line (?<line>\d+)"#),
    Row(StackFrame, "    at ", r"^\s+at (.* \()?(file://)?(?<file>\S+?):(?<line>\d+):\d+\)?( \{)?$"),
    Row(StackFrame, "\tat ", r"^\tat \S+\((?<file>\S+):(?<line>\d+)\)$"),
    Row(Place, "--> ", r"^\s*--> (?<file>\S+?):(?<line>\d+)"),
    Row(Addition, "symbol:", r"^(\[ERROR\])?\s+symbol: +(?<message>.*)"),
    // These lists are rspec's, mocha's, PHPUnit's and JUnit's.
    Row(Lists(Listing::Failures), "ailures:", r"^Failures:$"),
    Row(Lists(Listing::Failures), "There w", r"^There (was|were) \d+ (failure|error)s?:$"),
    Row(Numbered, ") ", r"^\s{0,3}\d+\) (?<test>.+)"),
    // tsc, ruff, mypy and biome count their errors so.
    Row(BUILD, "Found ", r"^(\[[\d:. APM]+\] |[\d:. APM]+ - )?Found (0|(?<bad>\d+)) errors?"),
    // These rows are for gcc, clang, javac and linkers.
    Row(Trailer, "rror", r"^(?<bad>(collect2\S*|clang\S*): error: (ld returned|linker command)|(\d+ warnings? and )?[1-9]\d* errors?( generated\.)?$)"),
    Row(COMPILER, "error", r"^(\[error\] )?(?<file>\S+?):(?<line>\d+)(:\d+)?: ?(fatal )?error:( (?<message>.*))?$"),
    Row(COMPILER, "undefined ", r"(^|: )(?<message>undefined (reference to|symbol:) .*)"),
    Row(COMPILER, "ld: ", r"^\S*ld: (?<message>(cannot find|library not found|symbol.* not found).*)"),
    // These are the exceptions of Python, JavaScript and Java.
    Row(Exception, "Error", r#"^\s*(Exception in thread ".*" |Uncaught )?(?<message>([\w$]+\.)*\w+Error( \[\w+\])?(: .*| at \S+:\d+)?)$"#),
    Row(Exception, "Exception", r#"^\s*(Exception in thread ".*" )?(?<message>([\w$]+\.)*\w*Exception(: .*| at \S+:\d+)?)$"#),
    Row(Exception, "Error: ", r"^\s+(?<message>Error: .*)"),
    Row(Fatal, "rror: ", r"^(?<message>[Ee]rror: .*)"),
    Row(Fatal, "ERROR: ", r"^ERROR: "),
    Row(Fatal, "not found", r"^(\S*sh|\(eval\))(:\d+)?: (.*: (command )?not found|command not found: [^_].*)$"),
    Row(Fatal, "No module named", r"^\S*python\S*: No module named "),
    Row(Fatal, "Node.js v", r"^Node\.js v[\d.]+$"),
    Row(Fatal, "Segmentation fault", r"Segmentation fault"),
    Row(Trailer, "arning", r"^\s*\S+:\d+(:\d+)?: (\w*[wW]arning)"),
    Row(FINDING, ":", r"^(?<file>[\w./@+-]+\.[a-zA-Z]\w*):(?<line>\d+)(:\d+)?: (?<message>[^ ].* .*)"),
])];

//! What programs are for, as rows. A program has the role of each row that names it and fits its arguments.

use super::CheckKind::{self, Build, Lint, Test};
use super::{Loss, Words};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It runs the command that follows its flags and `own` more arguments. The `valued` flags take a value.
    Wraps {
        valued: Words,
        own: usize,
    },
    /// These flags take a value, and may stand before its subcommand.
    HasOptions(Words),
    Checks(CheckKind),
    /// It runs a task of the project's own, by its name.
    RunsTask,
    /// Each of its arguments is a task. To other runners, what follows the first is an argument of that task.
    TakesSeveralTasks,
    /// All that follows the name of its task goes to that task, flags too.
    PassesArguments,
    /// It runs a task even if none is named.
    HasDefaultTask,
    /// These words are its own commands, and name a task only after `run`.
    HasCommands(Words),
    /// Only these words name a task without `run`.
    HasCommandsBut(Words),
    /// It only tells what it would do.
    Lists,
    /// It serves until it is stopped.
    Serves,
    /// In a task it checks nothing, and hardly fails.
    Idles,
    /// Its `-C` names the folder that it works in.
    ChangesFolder,
    /// It runs the file that it is given.
    RunsScript,
    Shell,
    /// It may run an argument, or its input, as a shell line.
    RunsText,
    /// It stands for a program elsewhere, and reads the terminal whatever that one is doing.
    Relays,
    /// Only a shell can run it.
    Builtin,
    /// It changes nothing, unless its output is redirected or it also has the role `Acts`.
    Looks,
    Acts,
    /// It asks or signals a server, so its failure tells of that moment and not of the project.
    Probes,
    /// Its arguments are names and prose, and never a command to run.
    TakesProse,
    /// It only prepares the shell for what follows.
    Prepares,
    /// It makes or moves files, which seldom is the point of a line.
    HandlesFiles,
    /// It puts its input or its arguments into a file.
    WritesFiles,
    /// It puts the working tree into another state.
    SwapsTree,
    /// It can destroy work that is not committed.
    Discards(Loss),
    /// A command may start at any of its arguments, and is given more of them.
    RunsArguments,
    /// It prints the files that it is given, or parts of them.
    ShowsFiles,
    /// As a filter it passes on the end of its input, where a runner sums up.
    KeepsEnd,
    /// As a filter it passes on all of its input.
    KeepsAll,
    /// Its status says whether it has found something.
    Searches,
    /// After `||` it does nothing but turn a failure into a success.
    CoversUp,
    /// A password follows these flags.
    TakesPassword(Words, Password),
    /// These short flags take no value, so they may be run together with one that a password follows.
    HasSwitches(&'static str),
    /// Its `-p` is never a password, whatever programs its arguments name.
    TakesNoPassword,
}

/// How a password follows its flag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Password {
    /// As in `-pPASSWORD`.
    Attached,
    Apart,
    /// A user and this sign come before it.
    AfterUser(u8),
    InCookies,
    /// It is the last argument.
    Last,
}

/// Which arguments a row asks for.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// It is given no subcommand.
    NoVerb,
    /// The very next word is one of these.
    Next(Words),
    /// The subcommand is one of these, or a flag among them is given.
    Verb(Words),
    /// The subcommand is one of the first, and a later word is one of the second.
    VerbWith(Words, Words),
    /// Any argument is one of these.
    Word(Words),
    /// Any argument starts with one of these.
    Prefix(Words),
    /// It has arguments, and none starts with one of these.
    Without(Words),
}

pub struct Row(pub Role, pub Words, pub When);

const fn wraps(valued: Words, own: usize) -> Role {
    Role::Wraps { valued, own }
}

use Password::*;
use Role::*;
use When::*;

#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    Row(wraps(&[], 0), &["command", "builtin", "exec", "nohup", "stdbuf", "bunx", "pnpx", "cross-env", "corepack"], Always),
    Row(wraps(&["-u", "-C"], 0), &["env"], Always),
    Row(wraps(&["-f", "-o"], 0), &["time"], Always),
    Row(wraps(&["-n"], 0), &["nice"], Always),
    Row(wraps(&["-u", "-g"], 0), &["sudo"], Always),
    Row(wraps(&["-k", "-s"], 1), &["timeout"], Always),
    Row(wraps(&["-s", "-n"], 0), &["xvfb-run"], Always),
    Row(wraps(&["-p", "--package"], 0), &["npx"], Always),
    Row(wraps(&["--with", "--from", "--python"], 0), &["uvx"], Always),
    Row(wraps(&["-e", "-w", "-i", "-f", "-d", "--exts", "--watch", "--ignore", "--filter"], 0), &["watchexec"], Always),
    Row(wraps(&["-r", "--reporter", "-x", "--exclude", "--include"], 0), &["nyc", "c8"], Always),
    Row(wraps(&["-e", "-v", "-f"], 0), &["dotenv"], Always),
    Row(wraps(&[], 0), &["bundle", "composer"], Next(&["exec"])),
    Row(wraps(&[], 0), &["poetry", "pipenv", "pdm", "hatch", "coverage", "doppler", "infisical", "dotenvx", "op"], Next(&["run"])),
    Row(wraps(&["--with", "--extra", "--group", "--python", "-p", "--package", "--project", "--directory"], 0), &["uv"], Next(&["run"])),
    Row(wraps(&["-n", "-p"], 0), &["conda"], Next(&["run"])),
    Row(wraps(&[], 0), &["mise"], Next(&["exec", "x"])),
    Row(wraps(&[], 1), &["direnv"], Next(&["exec"])),

    Row(HasOptions(&["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]), &["git"], Always),
    Row(HasOptions(&["-C", "-Z", "--config", "--color"]), &["cargo", "go"], Always),
    Row(HasOptions(&["--prefix", "--python", "-w", "--workspace"]), &["npm", "pip"], Always),
    Row(HasOptions(&["--filter", "-F", "-C", "--dir", "--cwd", "--reporter", "--package"]), &["pnpm", "yarn", "bun"], Always),
    Row(HasOptions(&["-d", "-c"]), &["php"], Always),
    Row(HasOptions(&["-I", "-r", "-e"]), &["ruby"], Always),

    Row(Checks(Test), &["pytest", "py.test", "unittest", "nose2", "tox", "nox", "jest", "vitest", "mocha", "ava", "rspec", "phpunit",
        "ctest", "bats", "prove", "gotestsum", "ptw", "pytest-watch", "pytest-watcher", "pest", "paratest", "behat", "minitest", "cucumber",
        "jasmine", "karma", "tape"], Always),
    Row(Checks(Test), &["dotnet"], VerbWith(&["watch"], &["test"])),
    Row(Checks(Test), &["cargo", "go", "deno", "dotnet", "swift", "mix", "zig", "bazel", "playwright", "rails", "flutter", "dart",
        "meson", "sbt", "artisan", "ng"], Verb(&["test", "t"])),
    Row(Checks(Test), &["bun"], Next(&["test"])),
    Row(Checks(Test), &["cargo"], VerbWith(&["nextest"], &["run", "r"])),
    Row(Checks(Test), &["rails"], Verb(&["test:all", "test:system", "test:models", "test:controllers", "test:integration"])),
    Row(Checks(Test), &["cypress", "codecept"], Verb(&["run"])),
    Row(Checks(Test), &["node", "tsx"], Verb(&["--test"])),
    Row(Checks(Build), &["gcc", "g++", "cc", "c++", "clang", "clang++", "javac", "rustc", "tsc", "tsgo", "vue-tsc", "ninja",
        "sphinx-build", "tsup", "tsdown", "msbuild"], Always),
    Row(Checks(Build), &["deno"], Verb(&["compile"])),
    Row(Checks(Build), &["bun"], Next(&["build"])),
    Row(Checks(Build), &["cargo"], Verb(&["build", "b", "check", "c", "doc"])),
    Row(Checks(Build), &["go", "dotnet", "swift", "zig", "bazel", "vite", "next", "mix", "meson", "sbt", "astro", "nuxt", "ng",
        "vitepress", "docusaurus", "mkdocs", "nest"], Verb(&["build", "compile"])),
    Row(Checks(Build), &["cmake"], Verb(&["--build"])),
    // Configuring is a check of its own, apart from the build that follows it.
    Row(Checks(Build), &["cmake"], Without(&["--build", "-E", "-P", "-N", "--install", "--open", "--workflow", "--find-package",
        "--list-presets", "--system-information", "--help", "--version"])),
    Row(Checks(Build), &["meson"], Verb(&["setup"])),
    Row(Checks(Build), &["configure"], Always),
    Row(Checks(Lint), &["eslint", "oxlint", "stylelint", "flake8", "pylint", "mypy", "pyright", "shellcheck", "rubocop", "staticcheck",
        "golint", "revive", "standardrb", "phpcs", "psalm", "svelte-check", "knip", "clang-tidy", "markdownlint", "yamllint"], Always),
    Row(Checks(Lint), &["phpstan"], Verb(&["analyse", "analyze"])),
    Row(Checks(Lint), &["phpstan"], Always),
    Row(Checks(Lint), &["biome"], Verb(&["ci", "format"])),
    Row(Checks(Lint), &["mix"], Verb(&["credo", "dialyzer", "--check-formatted"])),
    Row(Checks(Lint), &["dotnet"], Verb(&["--verify-no-changes"])),
    Row(Checks(Lint), &["deno"], VerbWith(&["fmt"], &["--check"])),
    Row(Checks(Lint), &["prettier"], Verb(&["-c", "-l", "--list-different"])),
    Row(Checks(Lint), &["pint"], Verb(&["--test"])),
    Row(Checks(Lint), &["cargo", "go", "deno", "ruff", "biome", "next", "astro"], Verb(&["clippy", "vet", "lint", "check"])),
    Row(Checks(Lint), &["golangci-lint", "pre-commit"], Verb(&["run"])),
    Row(Checks(Lint), &["cargo", "ruff", "prettier", "black", "isort", "rustfmt"], Verb(&["--check"])),

    Row(RunsTask, &["make", "gmake", "just", "task", "mise", "npm", "pnpm", "yarn", "bun", "rake", "turbo", "nx", "composer", "deno",
        "mvn", "mvnw", "gradle", "gradlew", "lerna", "run-s", "run-p", "npm-run-all", "concurrently"], Always),
    Row(TakesSeveralTasks, &["make", "gmake", "mvn", "mvnw", "gradle", "gradlew", "rake", "turbo", "nx", "task", "run-s", "run-p",
        "npm-run-all", "concurrently"], Always),
    Row(PassesArguments, &["pnpm", "yarn", "bun", "just", "mise", "deno"], Always),
    Row(HasDefaultTask, &["make", "gmake", "just", "task", "rake"], Always),
    Row(HasCommandsBut(&["test", "t", "tst", "start"]), &["npm"], Always),
    Row(HasCommandsBut(&[]), &["deno", "lerna"], Always),
    Row(HasCommands(&["install", "i", "ci", "add", "remove", "rm", "uninstall", "un", "update", "up", "upgrade", "link", "unlink", "list",
        "ls", "ll", "why", "outdated", "audit", "info", "view", "init", "create", "publish", "pack", "version", "config", "set", "get",
        "cache", "store", "prune", "dedupe", "rebuild", "fetch", "import", "patch", "patch-commit", "licenses", "env", "bin", "root",
        "login", "logout", "whoami", "global", "help", "doctor", "setup", "self-update", "approve-builds", "pm", "pkg", "plugin",
        "exec", "dlx", "x", "node", "npm", "search", "repl"]), &["pnpm", "yarn", "bun"], Always),
    Row(HasCommands(&["install", "i", "require", "remove", "update", "u", "upgrade", "show", "info", "why", "why-not", "outdated", "audit",
        "validate", "init", "create-project", "config", "dump-autoload", "dumpautoload", "clear-cache", "diagnose", "global", "search",
        "self-update", "licenses", "status", "bump", "reinstall", "help", "list", "check-platform-reqs"]), &["composer"], Always),
    Row(HasCommands(&["install", "i", "use", "u", "uninstall", "upgrade", "ls", "list", "ls-remote", "current", "latest", "outdated",
        "trust", "activate", "env", "set", "settings", "config", "tasks", "doctor", "which", "where", "version", "plugins", "prune",
        "reshim", "cache", "exec", "x", "generate", "registry", "self-update", "help", "watch", "fmt", "lock"]), &["mise"], Always),
    Row(HasCommands(&["prune", "login", "logout", "link", "unlink", "daemon", "ls", "query", "info", "gen", "generate", "g", "telemetry",
        "watch", "graph", "show", "reset", "migrate", "list", "report", "init", "add", "sync", "release"]), &["turbo", "nx"], Always),
    Row(Lists, &["make", "gmake", "just", "rake", "task"], Word(&["-n"])),
    Row(Lists, &["make", "gmake"], Word(&["-v", "-h", "-q", "-p"])),
    Row(Lists, &["just", "task"], Word(&["-l", "--list-all", "--summary", "--show", "--dump", "--evaluate", "--fmt"])),
    Row(Lists, &["rake"], Word(&["-T", "--tasks", "-P", "-D", "-AT"])),
    Row(Lists, &["ninja"], Word(&["-n", "-t"])),
    Row(Lists, &["gradle", "gradlew"], Word(&["-m"])),
    Row(Lists, &["turbo"], Prefix(&["--dry", "--graph"])),
    Row(Lists, &["ctest"], Prefix(&["-N", "--show-only"])),
    Row(Lists, &["phpunit", "pest", "dotnet"], Prefix(&["--list-"])),
    Row(Lists, &["vitest"], Next(&["list"])),
    Row(Lists, &["phpstan"], Next(&["clear-result-cache", "list", "help"])),
    Row(Serves, &["vite", "vitepress", "next", "nuxt", "nuxi", "astro", "docusaurus", "webpack", "wrangler", "storybook", "ng", "nest",
        "mkdocs", "hugo", "jekyll", "rails", "artisan", "react-scripts", "remix", "expo", "mix"],
        Verb(&["dev", "serve", "server", "start", "preview", "s", "phx.server"])),
    Row(Serves, &["nodemon", "serve", "http-server", "http.server", "live-server", "webpack-dev-server", "sphinx-autobuild", "uvicorn",
        "gunicorn", "puma"], Always),
    Row(Serves, &["vite", "vitepress", "next"], NoVerb),
    Row(Idles, &["echo", "printf", "true", ":", "mkdir", "rm", "rimraf"], Always),
    Row(Idles, &["cmake"], Word(&["cmake_echo_color", "echo"])),
    Row(ChangesFolder, &["make", "gmake", "ninja", "go", "pnpm", "cargo", "mise", "rake"], Always),
    Row(RunsScript, &["python", "node", "bash", "sh", "zsh", "ruby", "perl", "php", "tsx", "bun"], Always),

    Row(Shell, &["sh", "bash", "rbash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "osh"], Always),
    Row(RunsText, &["eval", "su", "watch", "tmux", "screen", "script", "parallel", "flock", "hyperfine", "nix-shell", "trap"], Always),
    Row(Relays, &["ssh", "dbclient", "mosh-client", "telnet", "tsh", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc",
        "lxc", "incus", "adb"], Always),
    Row(Builtin, &[".", ":", "alias", "break", "builtin", "cd", "command", "continue", "coproc", "declare", "echo", "eval", "exec", "exit",
        "export", "false", "getopts", "hash", "kill", "let", "local", "mapfile", "printf", "pwd", "read", "readarray", "readonly",
        "return", "set", "shift", "shopt", "source", "test", "time", "times", "trap", "true", "type", "typeset", "ulimit", "umask",
        "unset", "wait"], Always),

    Row(Looks, &["ls", "cat", "echo", "printf", "pwd", "grep", "egrep", "rg", "ag", "head", "tail", "less", "more", "wc", "which",
        "whereis", "type", "true", ":", "sleep", "clear", "diff", "cmp", "stat", "file", "tree", "ps", "pgrep", "nl", "jq", "cut", "tr",
        "sort", "uniq", "du", "df", "date", "awk", "sed", "find", "fd", "xxd", "od", "column", "tee", "printenv", "env", "basename",
        "dirname", "realpath", "whoami", "id", "uname", "man", "bat", "strings", "journalctl", "dmesg", "history", "wait", "command"], Always),
    Row(Looks, &["git"], Verb(&["status", "diff", "log", "show", "branch", "blame", "grep", "ls-files", "ls-tree", "rev-parse", "rev-list",
        "remote", "describe", "reflog", "shortlog", "merge-base", "cat-file"])),
    Row(Looks, &["git"], VerbWith(&["stash", "worktree", "tag", "config"], &["list", "show", "-l", "--get"])),
    Row(Looks, &["pip", "npm"], Verb(&["list", "ls", "show", "freeze", "view"])),
    Row(Looks, &["docker", "podman", "kubectl", "gh"], Word(&["logs", "ps", "get", "describe", "view", "--log", "--log-failed"])),
    Row(Acts, &["git"], VerbWith(&["branch", "remote"], &["-d", "-D", "-m", "-M", "-u", "add", "remove", "rename", "set-url"])),
    Row(Acts, &["sed"], Prefix(&["-i", "--in-place"])),
    Row(Acts, &["find"], Prefix(&["-delete", "-exec"])),
    Row(Probes, &["curl", "wget", "http", "https", "xh", "grpcurl", "ping", "nc", "dig", "nslookup", "host", "lsof", "ss", "netstat",
        "pg_isready", "kill", "pkill", "killall"], Always),
    Row(TakesProse, &["git", "gh", "glab", "jj", "hg"], Always),

    Row(Prepares, &["cd", "pushd", "popd", "export", "set", "source", ".", "unset", "trap", "shopt", "ulimit", "umask", "alias"], Always),
    Row(HandlesFiles, &["cat", "echo", "printf", "tee", "sed", "mkdir", "touch", "rm", "cp", "mv", "chmod", "ln"], Always),
    Row(WritesFiles, &["tee", "sponge", "dd", "apply_patch", "ed", "ex"], Always),
    Row(WritesFiles, &["yq"], Prefix(&["-i", "--inplace"])),
    Row(WritesFiles, &["git"], Verb(&["config"])),
    Row(WritesFiles, &["npm", "pnpm", "yarn", "pip", "aws"], VerbWith(&["config", "configure"], &["set"])),
    Row(SwapsTree, &["git"], Verb(&["stash", "checkout", "switch", "apply", "restore", "revert", "reset", "pull", "merge", "rebase"])),
    Row(SwapsTree, &["sed", "perl"], Prefix(&["-i", "-pi"])),
    Row(SwapsTree, &["patch"], Always),
    Row(Discards(Loss::Reverts), &["git"], Verb(&["reset", "checkout", "co", "restore", "read-tree", "checkout-index"])),
    Row(Discards(Loss::Reverts), &["git"], VerbWith(&["switch"], &["-f", "--force", "--discard-changes", "-qf", "-fq", "-fc", "-fC"])),
    Row(Discards(Loss::Reverts), &["git"], VerbWith(&["merge", "rebase", "cherry-pick", "revert", "am"], &["--abort", "--skip"])),
    Row(Discards(Loss::Reverts), &["git"], VerbWith(&["apply"], &["-R", "--reverse"])),
    Row(Discards(Loss::Reverts), &["git"], VerbWith(&["submodule"], &["update", "deinit"])),
    Row(Discards(Loss::Reverts), &["patch"], Prefix(&["-R", "--reverse"])),
    Row(Discards(Loss::Removes), &["git"], Verb(&["clean", "rm"])),
    Row(Discards(Loss::Removes), &["git"], VerbWith(&["worktree", "stash"], &["remove", "pop"])),
    Row(Discards(Loss::Removes), &["rm", "unlink", "shred", "rimraf"], Always),
    Row(Discards(Loss::Removes), &["find"], Word(&["-delete"])),
    Row(Discards(Loss::Removes), &["rsync"], Prefix(&["--del"])),
    Row(Discards(Loss::Replaces), &["mv", "cp", "install", "rsync"], Always),
    Row(Discards(Loss::Replaces), &["git"], VerbWith(&["mv"], &["-f", "--force"])),
    Row(Discards(Loss::Overwrites), &["ln"], Prefix(&["-f", "-sf", "-snf", "-nsf", "--force"])),
    Row(Discards(Loss::Overwrites), &["truncate", "dd"], Always),
    Row(Discards(Loss::DropsStash), &["git"], VerbWith(&["stash"], &["drop", "clear"])),
    Row(Lists, &["git"], VerbWith(&["clean", "rm"], &["-n", "-nd", "-dn", "-ndx", "-fdn"])),
    Row(RunsArguments, &["xargs", "parallel"], Always),
    Row(RunsArguments, &["find"], Prefix(&["-exec", "-ok"])),
    Row(RunsArguments, &["fd"], Word(&["-x", "-X", "--exec", "--exec-batch"])),
    Row(RunsArguments, &["git"], VerbWith(&["submodule"], &["foreach"])),
    Row(ShowsFiles, &["cat", "head", "tail", "grep"], Always),
    Row(KeepsEnd, &["tail", "tee", "cat"], Always),
    Row(KeepsAll, &["tee", "cat"], Always),
    Row(Searches, &["grep", "egrep", "rg", "jq", "diff", "cmp"], Always),
    Row(CoversUp, &["true", ":", "echo", "printf", "exit"], Always),

    // These are looked for anywhere in a command, so a subcommand such as `login` stands for every program that has it.
    Row(TakesPassword(&["-p"], Attached), &["mysql", "mysqldump", "mysqladmin", "mysqlimport", "mysqlcheck", "mysqlsh", "mariadb",
        "mariadb-dump", "sshpass", "7z", "7za", "7zz", "rar", "unrar"], Always),
    Row(TakesPassword(&["-p"], Apart), &["login", "sshpass", "mongo", "mongosh", "mongodump", "mongorestore", "mongoexport", "mongoimport",
        "cqlsh", "create-keychain", "unlock-keychain"], Always),
    Row(TakesPassword(&["-a"], Apart), &["redis-cli", "valkey-cli", "redis-benchmark"], Always),
    Row(TakesPassword(&["-P"], Apart), &["sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub", "ipmitool"], Always),
    Row(TakesPassword(&["-P", "-N"], Apart), &["ssh-keygen"], Always),
    Row(TakesPassword(&["-w"], Apart), &["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd",
        "add-generic-password"], Always),
    Row(TakesPassword(&["-k"], Apart), &["enc", "aes-256-cbc"], Always),
    Row(TakesPassword(&["-b", "--body"], Apart), &["secret"], Always),
    Row(TakesPassword(&["-u", "-U", "--user", "--proxy-user"], AfterUser(b':')), &["curl"], Always),
    Row(TakesPassword(&["-b"], InCookies), &["curl"], Always),
    Row(TakesPassword(&["-b"], Last), &["htpasswd"], Always),
    Row(TakesPassword(&["-a"], AfterUser(b':')), &["http", "https", "xh"], Always),
    Row(TakesPassword(&["--user"], AfterUser(b':')), &["etcdctl"], Always),
    Row(TakesPassword(&["-u"], AfterUser(b',')), &["lftp"], Always),
    Row(TakesPassword(&["-U", "--user"], AfterUser(b'%')), &["smbclient", "rpcclient"], Always),
    Row(HasSwitches("sSLfvkiIgGjJlnNOqRZ046#"), &["curl"], Always),
    Row(HasSwitches("qvrjlotnmuyTX0123456789"), &["zip", "unzip"], Always),
    Row(HasSwitches("xvcnLZ"), &["ldapsearch", "ldapadd", "ldapmodify", "ldapdelete", "ldapwhoami", "ldappasswd"], Always),
    Row(HasSwitches("cnmsdpvBD25"), &["htpasswd"], Always),
    Row(HasSwitches("qvpyo"), &["ssh-keygen"], Always),
    Row(HasSwitches("vstABCEN"), &["mysql", "mariadb"], Always),
    Row(HasSwitches("cvx"), &["redis-cli", "valkey-cli"], Always),
    Row(HasSwitches("vfjF"), &["http", "https", "xh"], Always),
    Row(TakesNoPassword, &["find", "ssh", "scp", "mkdir"], Always),
];

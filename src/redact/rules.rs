//! The built-in rules. Each stands beside text that it must catch and text that it must leave.

use std::ops::Range;

pub struct Rule {
    pub kind: &'static str,
    /// One of these occurs in every match; the rule is tried only where one does.
    pub triggers: &'static [&'static str],
    pub shape: Shape,
    /// The secret is between `«` and `»`.
    #[cfg(test)]
    pub catches: &'static [&'static str],
    #[cfg(test)]
    pub leaves: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// The trigger and at least `min` characters: letters, digits and those of `also`.
    Token { min: usize, also: &'static str },
    /// A token whose trigger and following word pass a test of their own.
    Checked(fn(&[u8], Range<usize>) -> Option<Range<usize>>),
    /// A value that some text around the trigger announces.
    Announced(fn(&[u8], Range<usize>) -> Option<Range<usize>>),
    /// The value given to a name that contains the trigger.
    Assignment,
    /// The lines of a PEM block.
    PrivateKey,
}

macro_rules! rule {
    ($kind:literal, $triggers:expr, $shape:expr, catches $catches:expr, leaves $leaves:expr) => {
        Rule {
            kind: $kind,
            triggers: &$triggers,
            shape: $shape,
            #[cfg(test)]
            catches: &$catches,
            #[cfg(test)]
            leaves: &$leaves,
        }
    };
}

const fn token(min: usize, also: &'static str) -> Shape {
    Shape::Token { min, also }
}

// In an example, `#20` stands for 20 mixed letters and digits and `^16` for 16 capitals and digits,
// so that this file holds nothing that a secret scanner would flag.
pub const RULES: &[Rule] = &[
    rule!(
        "anthropic-key",
        ["sk-ant-"],
        token(16, "_-"),
        catches["«sk-ant-api03-#40»"],
        leaves["sk-ant-short"]
    ),
    rule!("openai-key", ["sk-"], Shape::Checked(openai_key),
        catches ["«sk-#16»", "key «sk-proj-#20_#20» end", "\\n«sk-#20»"],
        leaves ["task-0123456789abcdef0123", "disk-usage-report-for-the-year", "sk-learn-model-selection"]),
    rule!("github-token", ["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], token(20, "_"),
        catches ["«ghp_#36»", "«github_pat_#22_#59»"], leaves ["ghp_example", "highs_and_lows_of_the_whole_year"]),
    rule!("gitlab-token", ["glpat-"], token(20, "_-."), catches["«glpat-#20»"], leaves["glpat-xxx"]),
    rule!("aws-access-key", ["AKIA", "ASIA"], Shape::Checked(aws_key), catches ["«AKIA^16»"], leaves ["ASIA-PACIFIC", "AKIA1234"]),
    rule!("google-key", ["AIza", "ya29.", "GOCSPX-"], token(24, "_-"), catches ["«AIza#35»", "«ya29.#60»"], leaves ["AIzawa"]),
    rule!("digitalocean-token", ["dop_v1_"], token(32, ""), catches["«dop_v1_#64»"], leaves["dop_v1_client"]),
    rule!("vault-token", ["hvs."], token(24, "_-"), catches["«hvs.#24»"], leaves["hvs.read()"]),
    rule!(
        "stripe-key",
        ["sk_live_", "sk_test_", "rk_live_", "whsec_"],
        token(16, ""),
        catches["«sk_live_#24»"],
        leaves["task_test_runs_to_the_very_end"]
    ),
    rule!(
        "npm-token",
        ["npm_"],
        token(30, ""),
        catches["«npm_#36»"],
        leaves["npm_config_user_agent_string_value_x"]
    ),
    rule!(
        "pypi-token",
        ["pypi-"],
        token(40, "_-"),
        catches["«pypi-AgEI#60»"],
        leaves["pypi-publish@release/v1"]
    ),
    rule!("docker-token", ["dckr_pat_"], token(20, "_-"), catches["«dckr_pat_#27»"], leaves["dckr_pat_"]),
    rule!("huggingface-token", ["hf_"], token(30, ""), catches["«hf_#34»"], leaves["hf_hub_download"]),
    rule!(
        "slack-token",
        ["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"],
        token(16, "-"),
        catches["«xoxb-1234567890-#24»"],
        leaves["xoxb-token"]
    ),
    rule!(
        "chat-webhook",
        ["hooks.slack.com/services/", "discord.com/api/webhooks/"],
        token(20, "/_-"),
        catches["https://«hooks.slack.com/services/T^8/B^8/#24»"],
        leaves["hooks.slack.com/services/"]
    ),
    rule!("sendgrid-key", ["SG."], token(60, "_-."), catches["«SG.#22.#43»"], leaves["MSG.length"]),
    rule!("jwt", ["eyJ"], Shape::Checked(jwt), catches ["«eyJ#20.eyJ#30.#43»"], leaves ["eyJ#40", "keyJar.get.name"]),
    rule!("database-url", ["postgres://", "postgresql://", "mysql://"], Shape::Checked(rest_of_word),
        catches ["'«postgresql://app:pw@db/app»'"], leaves ["postgres is up", "use postgres:// URLs"]),
    rule!("url-password", ["://"], Shape::Announced(url_password),
        catches ["https://ada:«p@ss»@example.com/a@b", "redis://:«pw»@cache"],
        leaves ["http://localhost:3000/@vite", "ssh://git@example.com:22/a", "https://u:${PASS}@example.com"]),
    rule!("authorization", ["earer ", "EARER ", "Basic "], Shape::Announced(credential),
        catches ["Authorization: Bearer «#24»", "authorization: Basic «dXNlcjpwYXNz»"],
        leaves ["a bearer token", "Bearer authentication", "Bearer $TOKEN", "Basic configuration"]),
    rule!("private-key", ["PRIVATE KEY"], Shape::PrivateKey,
        catches ["-----BEGIN RSA PRIVATE KEY-----\n«#64»\n«Zg==»\n-----END RSA PRIVATE KEY-----\nnext",
            "\"-----BEGIN PRIVATE KEY-----«\\n#64\\n»-----END PRIVATE KEY-----\\n\""],
        leaves ["-----BEGIN PUBLIC KEY-----\n#64\n", "no PRIVATE KEY found\n#64"]),
    rule!("password", ["assw", "ASSW", "assW", "assph", "ASSPH", "_PASS", "_pass", "_PWD"], Shape::Assignment,
        catches ["DB_PASSWORD=«hunter2» make", "password: «x»", "{\"password\": \"«two words»\"}", "--password «s3cret»",
            "password = '«it»'", "PGPASSWORD=«p(a)ss»", "?password=«abc»", "SMTP_PASS=«abc»"],
        leaves ["password: String,", "Password: ", "read -p 'Password: ' pw", "if password == other:", "password=$PASS",
            "password = input()", "def f(password=None):", "--password-stdin x", "tests_passed=12", "/etc/passwd: ASCII text",
            "password: str", "getpass(\"Password:\")", "self.password = password"]),
    rule!("token", ["oken", "OKEN"], Shape::Assignment,
        catches ["token=«abc»", "export GITHUB_TOKEN=\"«abc»\"", "\"access_token\":\"«abc»\"", "_authToken=«#20»", "token: «#20»"],
        leaves ["let token = lexer.next();", "max_tokens=100", "token: Token", "unexpected token: end", "Token::Ident",
            "f(token=token)", "token => token.id", "token: ${{ secrets.X }}", "Unexpected token: ';'"]),
    rule!("secret", ["ecret", "ECRET"], Shape::Assignment,
        catches ["secret=«abc»", "client_secret: «abc»"],
        leaves ["secret_count=3", "secretary: Ada", "secret: Option<String>"]),
    rule!("env-secret", ["_KEY", "_key", "-key", "-Key", "piKey", "pikey", "PIKEY", "DATABASE_URL"], Shape::Assignment,
        catches ["OPENAI_API_KEY=«abc»", "AWS_ACCESS_KEY_ID=«abc»", "DATABASE_URL=«sqlite:db»", "X-Api-Key: «#20»",
            "\"apiKey\": \"«abc»\"", "STRIPE_KEY=«#24»", "aws_secret_access_key = «#20/#19»"],
        leaves ["primary_key=True", "sort_key: name", "CACHE_KEY=linux-x64", "api_key = os.environ[\"K\"]"]),
];

/// The end of the run of letters, digits and `also` that starts at `from`.
pub fn run_end(text: &[u8], from: usize, also: &str) -> usize {
    from + text[from..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || also.as_bytes().contains(byte))
        .count()
}

pub fn prefixed(text: &[u8], trigger: Range<usize>, min: usize, also: &str) -> Option<Range<usize>> {
    let end = run_end(text, trigger.end, also);
    let body = &text[trigger.end..end];
    // The tail of a snake_case or kebab-case name is not a token.
    let name = inside_word(text, trigger.start) && !looks_random(body);
    (body.len() >= min && !name).then_some(trigger.start..end)
}

pub fn inside_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        // `\n` and `\033[31m` as they are typed in a command.
        [.., b'\\', _] | [.., b'0'..=b'9', b'm'] => false,
        [.., last] => last.is_ascii_alphabetic(),
        [] => false,
    }
}

pub fn looks_random(word: &[u8]) -> bool {
    word.iter().any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
}

fn openai_key(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let key = prefixed(text, trigger.clone(), 16, "_-")?;
    let body = &text[trigger.end..key.end];
    let plausible = if inside_word(text, key.start) {
        body.len() >= 20 && body.iter().any(u8::is_ascii_uppercase) && body.iter().any(u8::is_ascii_digit)
    } else {
        looks_random(body) || body.split(|byte| b"_-".contains(byte)).any(|part| part.len() >= 16)
    };
    plausible.then_some(key)
}

fn aws_key(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let body = text[trigger.end..]
        .iter()
        .take_while(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        .count();
    (body >= 16).then_some(trigger.start..trigger.end + body)
}

fn jwt(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let token = prefixed(text, trigger, 24, "_-.")?;
    let mut parts = text[token.clone()].split(|&byte| byte == b'.');
    (parts.next()?.len() >= 10 && parts.next()?.len() >= 3 && parts.next().is_some()).then_some(token)
}

fn word_end(text: &[u8], from: usize, stops: &[u8]) -> usize {
    from + text[from..]
        .iter()
        .take_while(|&&byte| byte > b' ' && !b"\"'`".contains(&byte) && !stops.contains(&byte))
        .count()
}

fn rest_of_word(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let end = word_end(text, trigger.end, b"");
    (end > trigger.end).then_some(trigger.start..end)
}

fn url_password(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let authority = &text[trigger.end..word_end(text, trigger.end, b"/")];
    let user = &authority[..memchr::memrchr(b'@', authority)?];
    let start = memchr::memchr(b':', user)? + 1;
    (!matches!(user.get(start)?, b'$' | b'{')).then_some(trigger.end + start..trigger.end + user.len())
}

fn credential(text: &[u8], trigger: Range<usize>) -> Option<Range<usize>> {
    let value = trigger.end..run_end(text, trigger.end, "._~+/=-");
    let word = &text[value.clone()];
    let before = text[trigger.start.saturating_sub(24)..trigger.start].to_ascii_lowercase();
    let in_header = memchr::memmem::find(&before, b"authorization").is_some();
    let bearer = text[trigger.start] != b'B';
    let secret = in_header || (bearer && word.len() >= 8 && (looks_random(&word[1..]) || word.len() >= 20));
    (secret && !word.is_empty()).then_some(value)
}

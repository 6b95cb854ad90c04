//! The rules for secrets that the text around them announces. Each stands beside text that it must catch and text that
//! it must leave.

use std::ops::Range;

use super::line::Line;
use super::{address, assignment, block, command, header, private_key};

pub struct Rule {
    pub kind: &'static str,
    /// The rule is tried only where one of these occurs.
    pub triggers: &'static [&'static str],
    /// Marks what it finds around a trigger, and gives the position before which it need not be tried again.
    pub find: fn(&mut Line, Range<usize>) -> usize,
    /// The secret is between `«` and `»`.
    #[cfg(any(test, fuzzing))]
    pub catches: &'static [&'static str],
    #[cfg(any(test, fuzzing))]
    pub leaves: &'static [&'static str],
}

macro_rules! rules {
    ($($kind:literal $triggers:tt $find:path, catches $catches:tt leaves $leaves:tt)*) => {
        pub const RULES: &[Rule] = &[$(Rule {
            kind: $kind,
            triggers: &$triggers,
            find: $find,
            #[cfg(any(test, fuzzing))]
            catches: &$catches,
            #[cfg(any(test, fuzzing))]
            leaves: &$leaves,
        }),*];
    };
}

// The examples are written as in `vendors.rs`. No trigger may be the start of another.
rules! {
    "password" ["pass", "Pass", "PASS", "pwd", "Pwd", "PWD", "_PW", "_pw", "rootpw", "bindpw"] assignment::find,
        catches ["DB_PASSWORD=«hunter2» make", "password: «swordfish»", "{\"password\": \"«two words»\",\"id\":1}", "--password «s3cret» x",
            "password = '«letmein»'", "PGPASSWORD=«p(a)s,s&1»", "?password=«abc»&user=ada", "SMTP_PASS=«abc»", "DBPASS=«#14»",
            "MYSQL_PWD=«$#14»", "POSTGRES_PASSWORD=«postgres»", "\"DB_PASSWORD=«#14»\",", "user=sa;Password=«#14»;Encrypt=true",
            "define('DB_PASSWORD', '«#14»');", "<password>«hunter2»</password>", "machine a.test login ada password «hunter2»",
            "<add key=\"ClearTextPassword\" value=\"«#14»\" />", "{\"name\": \"DB_PASSWORD\", \"value\": \"«#14»\"}",
            "- name: DB_PASSWORD\n  value: «hunter2»", "\"Name\": \"/app/password\",\n\"Type\": \"SecureString\",\n\"Value\": \"«#14»\",",
            "ALTER ROLE app WITH PASSWORD '«letmein»';", "keytool -storepass «changeit» -list", "char password[] = \"«hunter2»\";",
            "{\\\"password\\\":\\\"«#14»\\\",\\\"id\\\":1}", "User(name=ada, password=«#14», age=3)", "requirepass «hunter2»",
            "password: |\n  «#20»\nnext: 1", "DB_PASSWORD_PROD=«hunter2»", "${DB_PASSWORD:-«hunter2»}",
            "DB_PASSWORD=«R?5p+^!]^E,>n8»\n", "password: «Hx7kP(q9ZmW2vL»", "\"password\": \"«QPD7{Kd$(i8HLRI$»\"", "bindpw «#20»",
            "export DB_PASSWORD=«john.smith1985»", "password: «Summer.Time2024»", "password: «correct-horse-battery»",
            "{\"password\":\"«Blue Tiger 42!»\"}", "ds.setPassword(\"«Summer2024!»\");", "echo \"<password>«#14»</password>\"",
            "GPG_PASSPHRASE=«correct horse battery»\n", "PGPASSWORD=«hunter2» psql app\n", "~ password = \"«#14»\" -> \"«#16»\"",
            "\"db_password\": {\n\"sensitive\": true,\n\"type\": \"string\",\n\"value\": \"«#14»\""]
        leaves ["password: String,", "Password: ", "read -p 'Password: ' pw", "if password == other:", "password=$PASS",
            "password = input()", "def f(password=None):", "--password-stdin x", "tests_passed=12", "/etc/passwd: ASCII text",
            "password: str", "getpass(\"Password:\")", "self.password = password", "connect(host, password=db_pw)",
            "\"has_password\":true,", "password: z.string().min(8),", "_(\"Change password: %s\") % name", "Password: timed out",
            "PWD=/home/ada", "--- PASS: TestX509v3Ext2b (0.00s)", "\"password\": \"Enter your password\"", "--password PASSWORD",
            "DB_PASSWORD=<your password>", "PASSWORD_FILE=/run/secrets/db", "\"password=\"+pw+\"&x\"", "password=********",
            "- name: DB_PASSWORD\n  valueFrom:\n- name: MODE\n  value: fast1", "[\"password\", \"email\"]", "e.password=t,e.x=1",
            "case \"password\": return \"Password\";", "password: 'required|min:8'", "password: cfg.getPw()", "password: \"^[a-zA-Z0-9]{8,}$\""]
    "token" ["oken", "OKEN"] assignment::find,
        catches ["token=«abc123»", "export GITHUB_TOKEN=\"«abc»\"", "\"access_token\":\"«#20»\",", ":_authToken=«#20»", "token: «#20»",
            "ENV API_TOKEN «#32»", "API_TOKEN ?= «#32»", "> PRIVATE-TOKEN: «#20»", "token        «#28»", "/list?token=«#20»&limit=50",
            "var apiToken string = \"«#20»\"", "'token' => '«#20»',", "| token | «#20» |", "AWS_SESSION_TOKEN\t«#20»"]
        leaves ["let token = lexer.next();", "max_tokens=100", "token: Token", "unexpected token: end", "Token::Ident",
            "f(token=token)", "token => token.id", "token: ${{ secrets.X }}", "Unexpected token: ';'", "{\"next_token\":null,\"id\":1}",
            "token = base64.b64encode(raw)", "id-token: write", "ERRORTOKEN = 60", "let token = refreshAccessToken", "Stream<Token = u8>;",
            "\"nextPageToken\": \"#32\"", "token: \"comment.line\"", "PublicKeyToken=¤16", "TOKEN_URL=https://a.test/#20"]
    "secret" ["ecret", "ECRET"] assignment::find,
        catches ["secret=«abc»", "client_secret: «#20»", "VAULT_SECRET_ID=«¤32»", "\"SecretString\": \"«#14»\","]
        leaves ["secret_count=3", "secretary: Ada", "secret: Option<String>", "secret: SecretStr", "secretName: tls-¤16",
            "arn:aws:secretsmanager:eu:1:secret:db-#12"]
    "env-secret" ["key", "Key", "KEY", "_PAT", "_SALT", "psk", "PSK", "redential", "REDENTIAL", "dockerc", "ignature=", "sig=", "code="] assignment::find,
        catches ["OPENAI_API_KEY=«abc»", "X-Api-Key: «#20»", "\"apiKey\": \"«#20»\"", "STRIPE_KEY=«#24»", "aws_secret_access_key = «#20/#19»",
            "API_KEY_PROD=«#32»", "AZURE_DEVOPS_EXT_PAT=«#52»", "  client-key-data: «#120»", "  .dockerconfigjson: «#120»",
            "const API_KEY: &str = \"«#32»\";", "os.environ[\"API_KEY\"] = \"«#32»\"", "AccountKey=«#86==»;EndpointSuffix=x",
            "/k?X-Amz-Signature=«¤64»&x=1", "/maps?key=«#32»", "Your API key is: «#32»", "api_key = String::from(\"«#32»\");", "env.API_KEY || \"«#32»\"", "API_KEY =\n  \"«#32»\";"]
        leaves ["primary_key=True", "sort_key: name", "CACHE_KEY=linux-¤32", "api_key = os.environ[\"K\"]", "PublicKey = #43=",
            "\"key\": \"#32\"", "GPG_KEY=¤40", "apiKey: \"YOUR_API_KEY\"", "Idempotency-Key: ¤32", "\"s3_key\": \"up/¤32.jpg\"",
            "Failed to set PSK identity hint", "\"AWS::KMS::ReplicaKey\": \"¤32\",", "UNRESERVED_PAT = \"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789\""]
    "authorization" ["auth", "Auth", "AUTH", "ookie", "OOKIE"] assignment::find,
        catches ["> Authorization: Bearer «lm-4471ab:#20»", "authorization: Basic «dXNlcjpwYXNz»", "Authorization: «#40»",
            "-H 'Authorization: SSWS «#40»' url", "\"Authorization\":[\"token «¤40»\"],", "\"auth\": \"«#28»\"",
            "Authorization: Digest username=\"ada\", response=\"«¤32»\"", "< set-cookie: session=«#32»; Path=/; HttpOnly",
            "Cookie: theme=dark; sid=«abc123»; _x=«#20»", "RABBITMQ_ERLANG_COOKIE=«#20»"]
        leaves ["Authorization: Bearer $TOKEN", "Authorization: `Bearer ${token}`,", "authorization: failed for this user",
            "author: ¤40", "cookie = jar.get(name)", "Cookie: theme=dark", "Authorization: Bearer <token>"]
    "authorization" ["earer "] header::bearer,
        catches ["sent Bearer «#24»."] leaves ["a bearer token", "Bearer authentication"]
    "authorization" ["TRUE", "FALSE"] header::jar,
        catches ["a.test\tFALSE\t/\tTRUE\t0\tsid\t«#20»"] leaves ["a.test\tFALSE\t/\tTRUE\t0\ttheme\tdark"]
    "url-password" ["://"] address::url,
        catches ["https://ada:«p@ss»@example.com/a@b", "redis://:«pw»@cache", "'postgresql://app:«pw»@db/app'", "https://«¤32»@o1.example.io/42",
            "amqp://ada:«#10/#10»@mq"]
        leaves ["http://localhost:3000/@vite", "ssh://git@example.com:22/a", "https://u:${PASS}@example.com", "postgres://localhost:5432/app",
            "scheme://user:password@host"]
    "url-password" ["@tcp(", "@unix("] address::go_address,
        catches ["ada:«#14»@tcp(db:3306)/app"] leaves ["%s:%s@tcp(%s)/app"]
    "password" [":5432:", ":*:"] address::pgpass,
        catches ["db.test:5432:app:ada:«hunter2»"] leaves ["127.0.0.1:5432:5432", "a.c:5432:9: error: no",
            "\"arn:aws:lambda:*:*:function:deeplens*\"", "- arn:aws:logs:eu-west-1:*:log-group:app:stream1"]
    "password-hash" [":$2", ":$6$", ":$5$", ":$y$", ":$apr1$"] address::password_hash,
        catches ["ada:$6$«#16$#86»:19000:0:"] leaves ["echo $1:$2"]
    "password" [" -p", " -P", " -a", " -u", " -U", " -w", " -N", " -k", " -b", " -su", " --user", " --body", " --proxy-u"] command::flag,
        catches ["mysql -uroot -p«#14» app", "docker login -u ada -p «hunter2» r.test", "redis-cli -a '«#14»' ping", "curl -s -u ada:«hunter2» url",
            "curl --user \"ada:«two words»\" url", "sshpass -p «letmein» ssh -p 2222 host", "  -u ada:«#14» \\", "curl -b 'sid=«#20»' url"]
        leaves ["mysql -uroot -p app", "mkdir -p login", "docker run -u 1000:1000 -p 80:80 app", "find / -name mysql -print", "curl -u \"$USER:$PASS\" url"]
    "password" ["echo "] command::piped,
        catches ["echo '«hunter2»' | sudo -S ls"] leaves ["echo $TOKEN | docker login --password-stdin", "echo hunter2 | wc"]
    "password" [" pass:"] command::openssl,
        catches ["openssl pkcs12 -passin pass:«hunter2»"] leaves ["the second pass:inline"]
    "password" ["IDENTIFIED ", "identified "] command::identified,
        catches ["CREATE USER ada IDENTIFIED BY '«letmein»';"] leaves ["a row is identified by 'rowid'"]
    "env-secret" ["apiVersion"] block::begin_manifest,
        catches ["apiVersion: v1\ndata:\n  db-url: «cG9zdGdyZXM6Ly9kYg==»\n  pin: «MTIzNA==»\nkind: Secret\nmetadata:\n  uid: ¤32",
            "{\"apiVersion\":\"v1\",\"data\":{\"a\":\"«YWRtaW4=»\"},\"kind\":\"Secret\",\"stringData\":{\"b\":\"«letmein»\"}}",
            "apiVersion: v1\nkind: Secret\nstringData:\n  url: «letmein»\ntype: Opaque"]
        leaves ["apiVersion: v1\ndata:\n  mode: fast\n  commit: ¤40\nkind: ConfigMap", "{\"data\": {\n  \"id\": \"VXNlcjox\"\n}}"]
    "private-key" ["PRIVATE KEY", "Private-Lines:"] private_key::begin,
        catches ["-----BEGIN RSA PRIVATE KEY-----\n«#64»\n«Zg==»\n-----END RSA PRIVATE KEY-----\nnext",
            "\"-----BEGIN PRIVATE KEY-----\\n«#64\\n#20»\\n-----END PRIVATE KEY-----\\n\"",
            "k.pem:8:-----BEGIN PRIVATE KEY-----\nk.pem:9:«#64»\nk.pem:10:«#12»\nk.pem:11:-----END PRIVATE KEY-----",
            "+-----BEGIN PRIVATE KEY-----\n+«#64»\n+«#20»\n+-----END PRIVATE KEY-----",
            "\"-----BEGIN PRIVATE KEY-----\\n\" +\n\"«#64»\\n\" +\n\"«#8»\\n\" +\n\"-----END PRIVATE KEY-----\"",
            "-----BEGIN PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,9F3A61C07BD24E58A1C6F0937E2B84D5\n\n«#64»\ndone", "Private-Lines: 1\n«#64»\nend"]
        leaves ["-----BEGIN PUBLIC KEY-----\n#64\n", "no PRIVATE KEY found\n#64", "if line == \"-----BEGIN PRIVATE KEY-----\":\n    parse(line)"]
}

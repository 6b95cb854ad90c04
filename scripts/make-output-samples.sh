#!/usr/bin/env bash
# Runs real tools on small projects, broken and mended, and keeps what they print in tests/verdicts/samples:
# through a pipe as NAME.txt, and on a terminal as NAME.colour.txt. Each file starts with the exit code.
# Usage: scripts/make-output-samples.sh [TOOL...], with every tool that it names on the PATH.
set -uo pipefail
samples=$(realpath "$(dirname "$0")/..")/tests/verdicts/samples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$samples"

put() { mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" >"$1"; }
store() { { echo "$2"; sed -e "s|$PWD|/app|g" -e 's|[^ (":]*/node_modules/|/app/node_modules/|g' -e "s|$HOME|/home/me|g" "$scratch/out"; } >"$samples/$1"; }
keep() {
    bash -c "$2" >"$scratch/out" 2>&1 </dev/null
    store "$1.txt" $?
    TERM=xterm-256color script -qec "stty cols 120; $2" /dev/null >"$scratch/out" </dev/null
    store "$1.colour.txt" $?
}
# Keeps the failure, mends FILE with the sed script, and keeps the pass.
both() {
    keep "$1.fail" "$2"
    sed -i "$4" "$3"
    keep "$1.pass" "$2"
}

pytest_() {
    put test_cart.py 'def test_total():\n    assert 4 + 5 == 10\n\ndef test_empty():\n    assert not []'
    both pytest 'pytest -p no:cacheprovider' test_cart.py 's/4 + 5/4 + 6 /'
}
unittest_() {
    put test_cart.py 'import unittest\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(4 + 5, 10)'
    both unittest 'python3 -B -m unittest' test_cart.py 's/4 + 5/4 + 6/'
}
python_() {
    put cart.py 'def total(cart):\n    return cart["price"]\nprint(total({}))'
    keep python.fail 'python3 cart.py'
}
ruff_() { put cart.py 'import os' && both ruff 'ruff check --no-cache .' cart.py 's/import os//'; }
mypy_() { put cart.py 'total: int = "ten"' && both mypy 'mypy cart.py' cart.py 's/"ten"/10/'; }
cargo_() {
    put Cargo.toml '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"'
    put src/lib.rs 'pub fn price() -> u32 {\n    cents\n}\n#[test]\nfn total() {\n    assert_eq!(price() + 5, 10);\n}'
    both rustc 'cargo build' src/lib.rs 's/cents/4/'
    both cargo 'RUST_BACKTRACE=0 cargo test' src/lib.rs 's/+ 5/+ 6/'
}
go_() {
    put go.mod 'module shop/cart\ngo 1.19'
    put cart.go 'package cart\nimport "fmt"\nfunc Show() { fmt.Printf("%d", "ten") }\nfunc unused() {}'
    both govet 'go vet ./...' cart.go 's/"ten"/10/'
    both staticcheck 'staticcheck ./...' cart.go '/unused/d'
    put cart_test.go 'package cart\nimport "testing"\nfunc TestTotal(t *testing.T) {\n\tif 4+5 != 10 {\n\t\tt.Error("got 9, want 10")\n\t}\n}'
    both go 'go test ./...' cart_test.go 's/4+5/4+6/'
}
jest_() {
    put package.json '{}'
    put cart.test.js 'describe("cart", () => {\n  test("total", () => expect(4 + 5).toBe(10));\n});'
    both jest jest cart.test.js 's/4 + 5/4 + 6/'
}
vitest_() {
    put cart.test.js 'describe("cart", () => {\n  test("total", () => expect(4 + 5).toBe(10));\n});'
    both vitest 'vitest run --globals' cart.test.js 's/4 + 5/4 + 6/'
}
mocha_() {
    put test/cart.js 'describe("cart", () => {\n  it("total", () => require("assert").equal(4 + 5, 10));\n});'
    both mocha mocha test/cart.js 's/4 + 5/4 + 6/'
}
node_() {
    put cart.test.js 'require("node:test")("total", () => require("assert").equal(4 + 5, 10));'
    both node 'node --test' cart.test.js 's/4 + 5/4 + 6/'
}
tsc_() { put cart.ts 'const total: number = "ten";' && both tsc 'tsc --noEmit cart.ts' cart.ts 's/"ten"/10/'; }
eslint_() {
    put eslint.config.js 'module.exports = [{ rules: { "no-unused-vars": "error" } }];'
    put cart.js 'const total = 10;'
    both eslint 'eslint .' cart.js 's/const total =//'
}
c_() {
    put cart.c '#include <math.h>\nint main(int count, char **words) { return log(cents); }'
    keep gcc.fail 'gcc cart.c'
    keep clang.fail 'clang cart.c'
    sed -i s/cents/count/ cart.c
    keep ld.fail 'gcc cart.c'
}
java_project() {
    put src/main/java/Cart.java 'public class Cart {\n  static int total() { return cents; }\n}'
    put src/test/java/CartTest.java 'public class CartTest {\n  @org.junit.Test public void total() {\n    org.junit.Assert.assertEquals(10, Cart.total());\n  }\n}'
}
javac_() { java_project && keep javac.fail 'javac src/main/java/Cart.java'; }
# Both build tools work offline, from Debian's packages.
maven_() {
    java_project
    local repo=/usr/share/maven-repo plugin plugins=
    for plugin in "$repo"/org/apache/maven/plugins/maven-{resources,compiler,surefire}-plugin; do
        plugin=$(printf "%s\n" "$plugin"/[0-9]* | sort -V | tail -n 1)
        plugins+="<plugin><artifactId>$(basename "${plugin%/*}")</artifactId><version>${plugin##*/}</version></plugin>"
    done
    put pom.xml "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>cart</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
<build><plugins>$plugins</plugins></build></project>"
    cp -rL "$repo" "$scratch/repo" 2>/dev/null
    keep maven-compile.fail "mvn -o -Dmaven.repo.local=$scratch/repo test"
    sed -i s/cents/9/ src/main/java/Cart.java
    both maven "mvn -o -Dmaven.repo.local=$scratch/repo test" src/main/java/Cart.java s/9/10/
}
gradle_() {
    java_project
    sed -i s/cents/9/ src/main/java/Cart.java
    put build.gradle "apply plugin: 'java'\ndependencies { testCompile fileTree(dir: '/usr/share/java', include: ['junit4.jar', 'hamcrest.jar']) }"
    both gradle "gradle --offline --no-daemon -g $scratch/gradle-home test" src/main/java/Cart.java s/9/10/
}
rspec_() {
    put spec/cart_spec.rb 'describe "cart" do\n  it("total") { expect(4 + 5).to eq(10) }\nend'
    both rspec rspec spec/cart_spec.rb 's/4 + 5/4 + 6/'
}

[ $# -gt 0 ] || set -- pytest unittest python ruff mypy cargo go jest vitest mocha node tsc eslint c javac maven gradle rspec
for tool in "$@"; do
    mkdir -p "$scratch/$tool/app"
    (cd "$scratch/$tool/app" && "${tool}_")
done

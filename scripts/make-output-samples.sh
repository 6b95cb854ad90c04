#!/usr/bin/env bash
# Runs real tools on small projects, broken and mended, and keeps what they print in tests/verdicts/samples:
# through a pipe as NAME.txt, and on a terminal as NAME.colour.txt. Each file starts with the exit code.
# A name ends in fail, in pass, in skip for a pass with one skipped test, or in empty for a run that checks nothing.
# Usage: scripts/make-output-samples.sh [TOOL...], with every tool that it names on the PATH.
# The samples hold other languages in single quotes, and functions are called by name.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
samples=$(realpath "$(dirname "$0")/..")/tests/verdicts/samples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$samples"
export DO_NOT_TRACK=1 DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DENO_NO_UPDATE_CHECK=1 TURBO_NO_UPDATE_NOTIFIER=1

put() { mkdir -p "$(dirname "$1")" && printf '%b\n' "$2" >"$1"; }
store() { { echo "$2"; sed -e "s|$PWD|/app|g" -e 's|[^ (":]*/node_modules/|/app/node_modules/|g' -e "s|$HOME|/home/me|g" "$scratch/out"; } >"$samples/$1"; }
piped() {
    bash -c "$2" 2>&1 </dev/null | cat >"$scratch/out"
    store "$1.txt" "${PIPESTATUS[0]}"
}
keep() {
    piped "$1" "$2"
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
    put test_later.py 'import pytest\n@pytest.mark.skip\ndef test_later(): pass'
    piped pytest.skip 'pytest -v -p no:cacheprovider'
    piped pytest.empty 'pytest -p no:cacheprovider test_later.py'
}
unittest_() {
    put test_cart.py 'import unittest\nclass Cart(unittest.TestCase):\n    def test_total(self):\n        self.assertEqual(4 + 5, 10)'
    both unittest 'python3 -B -m unittest' test_cart.py 's/4 + 5/4 + 6/'
    put test_later.py 'import unittest\nclass Later(unittest.TestCase):\n    @unittest.skip("soon")\n    def test_later(self): pass'
    piped unittest.skip 'python3 -B -m unittest -v'
    piped unittest.empty 'python3 -B -m unittest test_later'
}
python_() {
    put cart.py 'def total(cart):\n    return cart["price"]\nprint(total({}))'
    keep python.fail 'python3 cart.py'
}
ruff_() { put cart.py 'import os' && both ruff 'ruff check --no-cache .' cart.py 's/import os//'; }
mypy_() { put cart.py 'total: int = "ten"' && both mypy 'mypy cart.py' cart.py 's/"ten"/10/'; }
cargo_project() {
    put Cargo.toml '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"'
    put src/lib.rs 'pub fn price() -> u32 {\n    cents\n}\n#[test]\nfn total() {\n    assert_eq!(price() + 5, 10);\n}'
}
cargo_later() { printf '#[test]\n#[ignore]\nfn later() {}\n' >>src/lib.rs; }
cargo_() {
    cargo_project
    both rustc 'cargo build' src/lib.rs 's/cents/4/'
    both cargo 'RUST_BACKTRACE=0 cargo test' src/lib.rs 's/+ 5/+ 6/'
    cargo_later
    piped cargo.skip 'cargo test'
    piped cargo.empty 'cargo test nothing'
}
nextest_() {
    cargo_project
    sed -i s/cents/4/ src/lib.rs
    both nextest 'RUST_BACKTRACE=0 cargo nextest run' src/lib.rs 's/+ 5/+ 6/'
    cargo_later
    piped nextest.skip 'cargo nextest run'
    piped nextest.empty 'cargo nextest run --no-tests=warn nothing'
}
go_() {
    put go.mod 'module shop/cart\ngo 1.19'
    put cart.go 'package cart\nimport "fmt"\nfunc Show() { fmt.Printf("%d", "ten") }\nfunc unused() {}'
    both govet 'go vet ./...' cart.go 's/"ten"/10/'
    both staticcheck 'staticcheck ./...' cart.go '/unused/d'
    put cart_test.go 'package cart\nimport "testing"\nfunc TestTotal(t *testing.T) {\n\tif 4+5 != 10 {\n\t\tt.Error("got 9, want 10")\n\t}\n}'
    both go 'go test ./...' cart_test.go 's/4+5/4+6/'
    put later_test.go 'package cart\nimport "testing"\nfunc TestLater(t *testing.T) { t.Skip() }'
    piped go.skip 'go test -v ./...'
    piped go.empty 'go test -run Nothing ./...'
    rm ./*_test.go
    piped go-bare.empty 'go test ./...'
}
gobuild_() {
    put go.mod 'module shop/cart\ngo 1.19'
    put cart.go 'package cart\nimport "time"\nfunc Total() int {\n\tn := 1\n\tn = 2\n\treturn n\n}'
    both gobuild 'go build ./...' cart.go '/time/d'
    both golangci 'golangci-lint run' cart.go '/n = 2/d'
}
jest_() {
    put package.json '{}'
    put cart.test.js 'describe("cart", () => {\n  test("total", () => expect(4 + 5).toBe(10));\n});'
    both jest jest cart.test.js 's/4 + 5/4 + 6/'
    put later.test.js 'test.skip("later", () => {});\ntest("shape", () => expect(1).toMatchSnapshot());'
    piped jest.skip 'jest --verbose --ci=false'
    piped jest.empty 'jest -t nothing'
    piped jest-bare.empty 'jest --passWithNoTests nothing'
    put cart.js 'exports.total = () => 10;'
    piped jest-coverage.fail "jest --coverage --collectCoverageFrom=cart.js --coverageThreshold='{\"global\":{\"lines\":90}}'"
}
vitest_() {
    put cart.test.js 'describe("cart", () => {\n  test("total", () => expect(4 + 5).toBe(10));\n});'
    both vitest 'vitest run --globals' cart.test.js 's/4 + 5/4 + 6/'
    put later.test.js 'test.skip("later", () => {});\ntest("shape", () => expect(1).toMatchSnapshot());'
    piped vitest.skip 'vitest run --globals --reporter=verbose -u'
    piped vitest.empty 'vitest run --globals -t nothing'
    piped vitest-bare.empty 'vitest run --passWithNoTests nothing'
    put cart.js 'export const total = () => 10;'
    mkdir -p node_modules && ln -s "$(dirname "$(command -v vitest)")/../@vitest" node_modules/
    piped vitest-coverage.fail 'vitest run --globals --coverage --coverage.thresholds.lines=90'
    put later.test.js 'test("later", async () => {\n  Promise.reject(new Error("the socket dropped"));\n  await new Promise(done => setTimeout(done, 20));\n});'
    piped vitest-unhandled.fail 'vitest run --globals'
}
mocha_() {
    put test/cart.js 'describe("cart", () => {\n  it("total", () => require("assert").equal(4 + 5, 10));\n});'
    both mocha mocha test/cart.js 's/4 + 5/4 + 6/'
    put test/later.js 'it.skip("later", () => {});'
    piped mocha.skip mocha
    piped mocha.empty 'mocha -g nothing'
}
node_() {
    put cart.test.js 'require("node:test")("total", () => require("assert").equal(4 + 5, 10));'
    both node 'node --test' cart.test.js 's/4 + 5/4 + 6/'
    put later.test.js 'require("node:test").skip("later", () => {});'
    piped node.skip 'node --test'
    piped node.empty 'node --test later.test.js'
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
    put spec/later_spec.rb 'describe "cart" do\n  xit("later") {}\nend'
    piped rspec.skip rspec
    piped rspec.empty 'rspec -e nothing'
}
minitest_() {
    put Rakefile 'require "rake/testtask"\nRake::TestTask.new { |task| task.pattern = "test/*_test.rb" }'
    put test/cart_test.rb 'require "minitest/autorun"\nclass CartTest < Minitest::Test\n  def test_total = assert_equal(10, 4 + 5)\n  def test_tax = 6 / (4 + 5 - 9)\nend'
    both minitest 'rake test' test/cart_test.rb 's/4 + 5/4 + 6/'
    put test/later_test.rb 'require "minitest/autorun"\nclass LaterTest < Minitest::Test\n  def test_later = skip\nend'
    piped minitest.skip 'rake test TESTOPTS=-v'
    piped minitest.empty 'rake test TEST=test/later_test.rb'
}
phpunit_() {
    put tests/CartTest.php '<?php\nclass CartTest extends PHPUnit\\Framework\\TestCase {\n  function testTotal() { $this->assertSame(10, 4 + 5); }\n}'
    both phpunit 'phpunit --colors=auto tests' tests/CartTest.php 's/4 + 5/4 + 6/'
    put tests/LaterTest.php '<?php\nclass LaterTest extends PHPUnit\\Framework\\TestCase {\n  function testLater() { $this->markTestSkipped(); }\n}'
    piped phpunit.skip 'phpunit tests'
    piped phpunit.empty 'phpunit --filter nothing tests'
}
ctest_() {
    put total.sh 'test $((4 + 5)) = 10 || { echo "got 9, want 10"; exit 1; }'
    put CMakeLists.txt 'cmake_minimum_required(VERSION 3.16)\nproject(cart NONE)\nenable_testing()\nadd_test(total sh ../total.sh)\nadd_test(tax true)'
    cmake -B build >/dev/null
    both ctest 'ctest --test-dir build --output-on-failure' total.sh 's/4 + 5/4 + 6/'
    printf 'add_test(later false)\nset_tests_properties(later PROPERTIES SKIP_RETURN_CODE 1)\n' >>CMakeLists.txt
    cmake -B build >/dev/null
    piped ctest.skip 'ctest --test-dir build'
    piped ctest.empty 'ctest --test-dir build -R nothing'
}
mix_() {
    put mix.exs 'defmodule Cart.MixProject do\n  use Mix.Project\n  def project, do: [app: :cart, version: "0.1.0"]\nend'
    put test/test_helper.exs 'ExUnit.start()'
    put lib/cart.ex 'defmodule Cart do\n  def price, do: cents()\nend'
    put test/cart_test.exs 'defmodule CartTest do\n  use ExUnit.Case\n  test "total", do: assert(Cart.price() + 5 == 10)\nend'
    piped mix-compile.fail 'mix compile'
    sed -i 's/cents()/4/' lib/cart.ex
    both mix 'mix test' test/cart_test.exs 's/+ 5/+ 6/'
    put test/later_test.exs 'defmodule LaterTest do\n  use ExUnit.Case\n  @tag :skip\n  test "later", do: :ok\nend'
    piped mix.skip 'mix test'
    piped mix.empty 'mix test --exclude test'
}
dotnet_() {
    dotnet new classlib -n Cart -o . >/dev/null
    put Class1.cs 'public class Cart { public int Total() => cents; }'
    both dotnet 'dotnet build --disable-build-servers' Class1.cs s/cents/10/
    piped dotnet-bare.empty 'dotnet test --disable-build-servers'
}
bun_() {
    put cart.test.js 'describe("cart", () => {\n  test("total", () => expect(4 + 5).toBe(10));\n});'
    both bun 'bun test' cart.test.js 's/4 + 5/4 + 6/'
    put later.test.js 'test.skip("later", () => {});\ntest("shape", () => expect(1).toMatchSnapshot());'
    piped bun.skip 'bun test -u'
    put later.test.js 'test.skip("later", () => {});'
    piped bun.empty 'bun test later'
}
deno_() {
    put cart_test.ts 'Deno.test("total", () => {\n  if (Number(4 + 5) != 10) throw new Error("got 9, want 10");\n});'
    both deno 'deno test' cart_test.ts 's/4 + 5/4 + 6/'
    put later_test.ts 'Deno.test.ignore("later", () => {});'
    piped deno.skip 'deno test'
    piped deno.empty 'deno test --filter nothing'
    put cart.ts 'const total: number = "ten";'
    keep deno-check.fail 'deno check cart.ts'
    both deno-lint 'deno lint cart.ts' cart.ts 's/^/export /'
}
playwright_() {
    put cart.spec.js 'const { test, expect } = require("@playwright/test");\ntest("total", () => expect(4 + 5).toBe(10));\ntest("tax", () => {});'
    both playwright 'playwright test' cart.spec.js 's/4 + 5/4 + 6/'
    put later.spec.js 'require("@playwright/test").test.skip("later", () => {});'
    piped playwright.skip 'playwright test'
    piped playwright.empty 'playwright test later'
}
biome_() {
    put cart.js 'debugger;\nexport const total = 10;'
    both biome 'biome lint cart.js' cart.js /debugger/d
    mkdir notes
    piped biome.empty 'biome lint --no-errors-on-unmatched notes'
}
oxlint_() {
    put cart.js 'debugger;\nexport const total = 10;'
    both oxlint 'oxlint -D no-debugger' cart.js /debugger/d
    rm cart.js
    piped oxlint.empty oxlint
}
prettier_() { put cart.js 'total  = 10;' && both prettier 'prettier --check .' cart.js 's/  / /'; }
# Two packages, of which one has a type error and a failing test.
workspace() {
    put package.json "{\"name\": \"shop\", \"packageManager\": \"pnpm@$(pnpm -v)\"}"
    put pnpm-workspace.yaml 'packages: [apps/*]'
    put .gitignore 'node_modules\n.turbo\n.nx'
    for name in cart till; do
        put apps/$name/package.json "{\"name\": \"$name\", \"scripts\": {\"typecheck\": \"tsc --noEmit sum.ts\", \"test\": \"vitest run --globals\"}}"
        put apps/$name/sum.ts 'const total: number = 10;'
        put apps/$name/sum.test.js 'test("total", () => expect(4 + 6).toBe(10));'
    done
    sed -i 's/10/cents/' apps/cart/sum.ts
    sed -i 's/4 + 6/4 + 5/' apps/cart/sum.test.js
    git init -q && pnpm install >/dev/null
}
across() {
    both "$1-types" "$2 typecheck" apps/cart/sum.ts s/cents/10/
    both "$1" "$2 test" apps/cart/sum.test.js 's/4 + 5/4 + 6/'
}
pnpm_() {
    workspace
    across pnpm 'pnpm -r'
    piped pnpm.empty 'pnpm --filter nothing test'
    piped pnpm-script.empty 'pnpm -r --if-present lint'
}
turbo_() {
    put turbo.json '{"tasks": {"typecheck": {}, "test": {}, "lint": {}}}'
    workspace
    across turbo 'turbo run'
    piped turbo.empty 'turbo run lint'
}
nx_() {
    put nx.json '{}'
    export NX_DAEMON=false NX_TUI=false
    mkdir node_modules && ln -s "$(dirname "$(command -v nx)")/../nx" node_modules/nx
    workspace && rm pnpm-lock.yaml
    # On a terminal, nx mostly redraws its spinner.
    keep() { piped "$@"; }
    across nx 'nx run-many -t'
    piped nx.empty 'nx run-many -t lint'
}
concurrently_() {
    put cart.ts 'const total: number = cents;'
    piped concurrently.fail 'concurrently "tsc --noEmit cart.ts" "echo done"'
}
# The task's own words are in no known format, so only its runner tells that it has failed.
runners_() {
    put lint 'echo "the totals are one short"; exit 3'
    put package.json '{"name": "cart", "license": "MIT", "scripts": {"lint": "sh ./lint"}}'
    put composer.json '{"scripts": {"lint": "sh ./lint"}}'
    put Makefile '.PHONY: lint\nlint:\n\t@sh ./lint'
    put justfile 'lint:\n\t@sh ./lint'
    put mise.toml '[tasks.lint]\nrun = "sh ./lint"'
    put Taskfile.yml 'version: "3"\ntasks:\n  lint: sh ./lint'
    put Rakefile 'task(:lint) { sh "sh ./lint" }'
    export MISE_TRUSTED_CONFIG_PATHS=$PWD MISE_OFFLINE=1 COMPOSER_ALLOW_SUPERUSER=1
    for runner in 'npm run' pnpm yarn 'bun run' composer make just 'mise run' task rake; do
        piped "run-${runner% *}.fail" "$runner lint"
    done
}

[ $# -gt 0 ] || set -- pytest unittest python ruff mypy cargo go jest vitest mocha node tsc eslint c javac maven gradle rspec \
    nextest gobuild minitest phpunit ctest mix dotnet bun deno playwright biome oxlint prettier pnpm turbo nx concurrently runners
for tool in "$@"; do
    mkdir -p "$scratch/$tool/app"
    (cd "$scratch/$tool/app" && "${tool}_")
done

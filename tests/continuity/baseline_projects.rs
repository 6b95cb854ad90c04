//! Base runs in small real projects, whose installs lead to the checkout.

use std::path::Path;

use crate::agent::repository;
use crate::baseline::baseline;
use crate::support::{Run, Sandbox};

const SORTED: &str = "1 new (test_new), 1 already failing (test_old)]";

fn shell(sandbox: &Sandbox, line: &str) {
    Run::of(sandbox.program("bash").args(["-ec", line]), b"").ok();
}

/// Lists the project's files with their times of change, ignored ones too.
fn files(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, std::time::SystemTime)> {
    let all = walkdir::WalkDir::new(&sandbox.project).sort_by_file_name().into_iter().flatten();
    all.map(|entry| (entry.path().into(), entry.metadata().unwrap().modified().unwrap())).collect()
}

/// Makes a package in `folder`, and installs it from there into the virtualenv at `venv`.
fn python_project(folder: &str, venv: &str, flags: &str) -> Sandbox {
    let sandbox = repository();
    let layout = if folder == "src" {
        ""
    } else {
        "[tool.setuptools]\npackages = ['cart']\npackage-dir = {cart = 'lib'}\n"
    };
    let module = if folder == "src" { "src/cart/__init__.py" } else { "lib/__init__.py" };
    sandbox.write("pyproject.toml", format!("[project]\nname = 'cart'\nversion = '1'\n{layout}"));
    sandbox.write(".gitignore", ".venv\n*.egg-info\n__pycache__\nbuild\n");
    sandbox.write(module, "TOTAL = 10\n");
    sandbox.write(
        "tests/test_cart.py",
        "import cart\ndef test_old():\n    assert 1 == 2\ndef test_new():\n    assert cart.TOTAL == 10\n",
    );
    sandbox.commit("Add the cart");
    sandbox.write(module, "TOTAL = 9\n");
    shell(
        &sandbox,
        &format!(
            "/usr/bin/python3 -m venv --system-site-packages --without-pip {venv}
            {venv}/bin/python -m pip install -q --no-index --no-build-isolation {flags} .
            printf '#!%s/bin/python\\nimport pytest\\nraise SystemExit(pytest.console_main())\\n' \"$(cd {venv}; pwd)\" > {venv}/bin/pytest
            chmod +x {venv}/bin/pytest"
        ),
    );
    sandbox
}

#[test]
#[ignore = "needs the system's Python with venv, pip, wheel and pytest"]
fn an_editable_install_leads_to_the_base() {
    for (folder, venv) in [("src", ".venv"), ("lib", ".venv"), ("src", "../venv"), ("lib", "../venv")] {
        let sandbox = python_project(folder, venv, "-e");
        baseline(&sandbox.mcp(&[]), &format!("source {venv}/bin/activate && pytest -q | tail -3"))
            .has(SORTED);
    }
}

#[test]
#[ignore = "needs the system's Python with venv, pip, wheel and pytest"]
fn an_installed_copy_of_the_project_is_unknown() {
    let sandbox = python_project("src", ".venv", "");
    baseline(&sandbox.mcp(&[]), ".venv/bin/pytest -q").has("unknown, because cart is installed as a copy");
}

#[test]
#[ignore = "needs Node and pnpm"]
fn a_workspace_link_leads_to_the_base() {
    let sandbox = repository();
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("package.json", r#"{"private": true}"#);
    sandbox.write("pnpm-workspace.yaml", "packages: [cart, web]\n");
    sandbox.write("cart/package.json", r#"{"name": "cart", "version": "1.0.0"}"#);
    sandbox.write("cart/index.js", "exports.total = 10\n");
    sandbox.write(
        "web/package.json",
        r#"{"name": "web", "scripts": {"test": "node --test"}, "dependencies": {"cart": "workspace:*"}}"#,
    );
    sandbox.write(
        "web/cart.test.js",
        "const test = require('node:test'), assert = require('node:assert')\n\
         test('test_old', () => assert.equal(1, 2))\ntest('test_new', () => assert.equal(require('cart').total, 10))\n",
    );
    shell(&sandbox, "pnpm install --offline");
    sandbox.commit("Add the packages");
    sandbox.write("cart/index.js", "exports.total = 9\n");

    let before = files(&sandbox);
    baseline(&sandbox.mcp(&[]), "pnpm --filter web test 2>&1 | tail -3").has(SORTED);
    baseline(&sandbox.mcp(&[]), "cd web && node --test").has(SORTED);
    assert_eq!(files(&sandbox), before);
}

#[test]
fn cargo_builds_the_base_in_a_folder_of_its_own() {
    let tools = Path::new(env!("CARGO")).parent().unwrap();
    let sandbox = repository();
    let target = sandbox.root.join("target");
    let sandbox = sandbox
        .with_env("PATH", &format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()))
        .with_env("CARGO_TARGET_DIR", target.to_str().unwrap());
    let code = |total: u32| {
        format!(
            "#[test]\nfn test_old() {{ assert_eq!(1, 2); }}\n#[test]\nfn test_new() {{ assert_eq!({total}, 10); }}\n"
        )
    };
    sandbox.write("Cargo.toml", "[package]\nname = 'cart'\nversion = '1.0.0'\nedition = '2021'\n");
    sandbox.write("src/lib.rs", code(10));
    sandbox.commit("Add the cart");
    sandbox.write("src/lib.rs", format!("// This moves the lines.\n{}", code(9)));

    let client = sandbox.mcp(&[]);
    baseline(&client, "cargo test --offline").has(SORTED);
    let built = std::fs::read_dir(target.join("debug/deps")).unwrap().flatten();
    let programs: Vec<_> =
        built.map(|entry| entry.path()).filter(|path| path.extension().is_none()).collect();
    assert_eq!(programs.len(), 1);
    Run::of(&mut sandbox.program(&programs[0]), b"").exits(101).has("2 failed");

    sandbox.write("src/lib.rs", code(10).replace("(1, 2)", "(3, 2)"));
    baseline(&client, "cargo test --offline").has("unknown, because test_old fails there with other values");
}

"""The installed wheel works without the source checkout."""

import os
import subprocess
import sys
import sysconfig
import venv
import zipfile

from tests.cli_runner import ROOT


def test_the_installed_wheel_loads_builds_queries_and_reports(data, tmp_path):
    def run_command(*command, cwd=tmp_path):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        environment["XDG_CACHE_HOME"] = str(tmp_path / ".env" / "cache")  # under a file, so it is unwritable
        process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process.stdout

    (tmp_path / ".env").write_text("DBT_TARGET=production")  # belongs to another dbt project of the user
    run_command(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    [wheel] = tmp_path.glob("*.whl")
    tracked_files = run_command(
        "git", "ls-files", "loaders", "udfs", "warehouse", "models", "macros", "seeds", cwd=ROOT
    ).splitlines()
    assert set(tracked_files) <= {name.removeprefix("warehouse/project/") for name in zipfile.ZipFile(wheel).namelist()}

    # The environment reuses the installed libraries through a .pth file. Python ignores the .pth files inside that
    # directory, so the checkout is not on sys.path.
    venv.create(tmp_path / "env", symlinks=True)
    [site_packages], bin_directory = tmp_path.glob("env/lib/*/site-packages"), tmp_path / "env/bin"
    run_command(
        sys.executable, "-m", "pip", "--python", bin_directory / "python", "install", "--no-deps", "--no-index", wheel
    )
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    import_paths = run_command(bin_directory / "python", "-c", "import sys; print(*sys.path, sep='\\n')").splitlines()
    assert str(ROOT) not in import_paths

    run_command(bin_directory / "ilsa", "load", data / "official/pisa2012")
    run_command(bin_directory / "ilsa", "build", "--select", "achievement")
    means = "from means('pisa2012', ['math']) where statistic = 'mean'"
    assert "448 (4.8)" in run_command(bin_directory / "ilsa", "sql", "--format", "paper", means)
    run_command(bin_directory / "ilsa", "report")
    assert "function renderPage()" in (tmp_path / "report.html").read_text("utf-8")

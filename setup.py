"""Hand the metadata in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import find_packages, setup

parser = ConfigParser(interpolation=None)
parser.read_string(Path(__file__).with_name("settings.ini").read_text(encoding="utf-8"))
cfg = parser["mlkit"]


def lines(key: str) -> list[str]:
    return cfg[key].strip().splitlines()


extras = {name: lines(f"{name}_requirements") for name in ("serve", "dask", "examples")}
setup(
    author=cfg["author"],
    license_expression=cfg["license"],
    keywords=cfg["keywords"].split(),
    install_requires=lines("requirements"),
    extras_require=extras | {"dev": sum(extras.values(), lines("dev_requirements"))},
    entry_points={
        "console_scripts": lines("console_scripts"),
        "nbdev": ["mlkit = mlkit._modidx:d"],
    },
    packages=find_packages(include=["mlkit", "mlkit.*"]),
    package_data={"mlkit": ["py.typed"]},
)

"""The one setting that pyproject.toml cannot hold: cffi builds the C core."""

from setuptools import setup

setup(cffi_modules=["native/build.py:ffi"], options={"bdist_wheel": {"py_limited_api": "cp311"}})

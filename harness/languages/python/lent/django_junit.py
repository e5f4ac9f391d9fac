# mypy: ignore-errors
"""Runs in a sandbox: the project's own Django test runner, with a report in `$JUNIT_DIR`.

xmlrunner's runner for Django would replace the project's, and takes its folder only from settings.
"""

import os

import xmlrunner
from django.conf import settings
from django.test.utils import get_runner


class Runner(get_runner(settings)):
    def run_suite(self, suite, **_):
        return xmlrunner.XMLTestRunner(output=os.environ["JUNIT_DIR"]).run(suite)

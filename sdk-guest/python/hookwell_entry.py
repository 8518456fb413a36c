"""What componentize-py wraps: the exports of the WIT world, over the author's `extension.py`."""

from extension import extension

from hookwell_guest import _exports


class Hooks(_exports.Hooks):
    target = extension

#!/usr/bin/env bash
# Runs a Windows program, and gives its output Unix line ends. Wine keeps its state in FOLDER.
# usage: run.sh FOLDER PROGRAM [ARGUMENT]...
set -euo pipefail
# Without the overrides, Wine would offer to download .NET and a browser, and add desktop menus.
export WINEPREFIX=$1 WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
wine "${@:2}" | tr -d '\r'

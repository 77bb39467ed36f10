/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that are written in Python, in scripts/python, help and all. */

#include "common/python.h"

const struct cli_command g_report_command = {
	"report", "turn a sweep into an HTML page, with SVG and PDF figures", NULL, python_exec};

const struct cli_command g_sweep_command = {
	"sweep", "replay a grid of traces, schemes and options, into CSV and JSON", NULL,
	python_exec};

const struct cli_command g_reproduce_command = {
	"reproduce", "run the papers' experiments, and check their claims", NULL, python_exec};

const struct cli_command g_import_command = {
	"import", "turn a drive of MQSim, SSDsim or FEMU into an INI file", NULL, python_exec};

const struct cli_command g_calibrate_command = {
	"calibrate", "fit a preset to measurements of a real drive", NULL, python_exec};

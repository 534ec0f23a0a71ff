"""A listed defect excuses that defect and nothing else."""

import tomllib

import pytest
from test_compiler_defects import planted

SINPI = "math/sinpi/float32/scalar"
HADD = "language/integer/hadd/uint32/scalar"
POPCOUNT = "language/integer/popcount/uint32/scalar"
COUNTS_ONES = "generated/program/1518"
WRONG_AT_ZERO = (r"\bhadd\(x, y\)", "(hadd(x, y) + (x == 0))")
WRONG_COUNT = (r"popcount\(", "1 + popcount(")


def listing(gpuassay, *entries):
    file = gpuassay.folder / "listed.toml"
    file.write_text("".join(f'[[defect]]\ndriver = "*"\nreason = "listed"\n{entry}\n' for entry in entries))
    return ["--expect", file]


def wrong(case, clauses):
    return f'cases = "{case}"\nsymptom = "wrong-data"\nwrong = {clauses}'


def test_a_shipped_defect_hides_no_other_result_of_its_function(gpuassay):
    run = gpuassay.check("--filter", SINPI, **planted(gpuassay, r"\bsinpi\(x\)", "42"))
    assert run.statuses == {SINPI: "fail"}
    assert any(line.startswith("it resembles a listed defect: sinpi") for line in run.findings[0]["evidence"])


def test_one_element_beside_a_defect_is_a_finding_and_its_reproducer(gpuassay):
    run = gpuassay.check("--filter", SINPI, **planted(gpuassay, r"\bsinpi\(x\)", "(x == FLT_MIN ? 42 : sinpi(x))"))
    [finding] = run.findings
    assert "gives 42" in finding["cause"]
    assert "beside those of a listed defect" in finding["cause"]
    assert "gives 42" in (gpuassay.out / finding["reproducer"]).read_text()
    assert run.out.splitlines()[-2].endswith("; 1 listed defect gave wrong results")


@pytest.mark.parametrize(
    ("clauses", "status"),
    [
        ('{ x = "zero", got = "high", ulps = "1" }', "known"),
        ('[{ x = "zero", y = "<= 9" }, { x = "zero", y = ["normal", "limit"] }]', "known"),
        ('{ x = "zero", y = "<=9" }', "fail"),
        ('{ got = "low" }', "fail"),
        ('{ ulps = ">1" }', "fail"),
        ('{ code = "rhadd*" }', "fail"),
        ('{ share = "<0.001" }', "fail"),
    ],
)
def test_every_wrong_element_must_fit(gpuassay, clauses, status):
    gpuassay.use("oclgrind")
    run = gpuassay.check(
        "--filter", HADD, *listing(gpuassay, wrong(HADD, clauses)), **planted(gpuassay, *WRONG_AT_ZERO)
    )
    assert run.statuses == {HADD: status}


def test_two_entries_may_share_a_case(gpuassay):
    gpuassay.use("oclgrind")
    listed = listing(gpuassay, wrong(HADD, '{ x = "zero" }'), wrong(HADD, '{ y = "zero" }'))
    run = gpuassay.check("--filter", HADD, *listed, **planted(gpuassay, WRONG_AT_ZERO[0], "($& + (x == 0 || y == 0))"))
    assert run.statuses == {HADD: "known"}
    assert "ONLY KNOWN DEFECTS: 1 known" in run.out
    assert "; 2 listed defects gave wrong results" in run.out
    assert (run.status, "PASSED" in run.out) == (0, False)


@pytest.mark.parametrize(
    ("replacement", "conditions", "said"),
    [
        ("undeclared(", 'symptom = "error"\ncall = "clBuildProgram"\nstatus = "CL_BUILD_PROGRAM_FAILURE"', None),
        ("undeclared(", 'symptom = "error"\ncall = "clCreateKernel"', "the call clCreateKernel, and this has clBuild"),
        ("undeclared(", 'symptom = "error"\nstatus = "CL_INVALID_VALUE"', "the status CL_INVALID_VALUE"),
        ("undeclared(", 'symptom = "error"\nmessage = "*does not link*"', "the message *does not link*"),
        ("CRASH(", 'symptom = "crash"\ncall = "clBuildProgram"\nsignal = "SIGSEGV"', None),
        ("CRASH(", 'symptom = "crash"\nsignal = "SIGABRT"', "the signal SIGABRT, and this has SIGSEGV"),
        ("CRASH(", 'symptom = "crash"\ncall = "clFinish"', "the call clFinish"),
        ("1 + hadd(", 'right_with = "no-optimisation"', "right with no-optimisation, and this is not"),
    ],
)
def test_an_error_or_a_crash_must_be_the_listed_one(gpuassay, replacement, conditions, said):
    gpuassay.use("oclgrind")
    listed = listing(gpuassay, f'cases = "{HADD}"\n{conditions}')
    run = gpuassay.check("--filter", HADD, *listed, **planted(gpuassay, r"\bhadd\(", replacement))
    assert run.status == (1 if said else 0)
    assert not said or any(said in line for line in run.findings[0]["evidence"])


@pytest.mark.parametrize(
    ("pattern", "replacement", "doubt"),
    [
        (*WRONG_COUNT, None),
        (r"popcount\((?!x\))", "1 + popcount(", "its own case does not show that defect here"),
    ],
)
def test_a_program_is_known_only_where_the_entrys_own_case_fails(gpuassay, pattern, replacement, doubt):
    gpuassay.use("oclgrind")
    listed = listing(gpuassay, f'cases = "{POPCOUNT}"\nshapes = "count"')
    run = gpuassay.check("--filter", COUNTS_ONES, *listed, **planted(gpuassay, pattern, replacement))
    assert run.statuses == {COUNTS_ONES: "fail" if doubt else "known"}
    assert not doubt or {"it resembles a listed defect: listed", f"but {doubt}"} <= set(run.findings[0]["evidence"])


def test_a_program_must_answer_experiments_as_the_entrys_own_case_does(gpuassay):
    gpuassay.use("oclgrind")
    layer = planted(gpuassay, r"popcount\((x\))?", '(OPTIMISED || sizeof("$1") == 1) + $&')
    listed = listing(gpuassay, f'cases = "{POPCOUNT}"\nshapes = "count"')
    [finding] = gpuassay.check("--filter", COUNTS_ONES, *listed, **layer).findings
    assert "but without optimisation its own case is right, and this is not right" in finding["evidence"]


def test_a_known_program_hides_no_failure_of_its_shape_in_a_long_run(gpuassay):
    gpuassay.use("oclgrind")
    listed = listing(gpuassay, f'cases = "{COUNTS_ONES}"')
    layer = planted(gpuassay, r"\b(popcount|clz)\(", "~$&")
    run = gpuassay.check("--filter", COUNTS_ONES, *listed, "--seed=1", "--for=12s", **layer)
    if run.report["run"].get("new_programs", 0) <= 10:
        pytest.skip("this machine is too slow to reach the tenth program, which counts zeros")
    assert {result["status"] for result in run.results.values() if result.get("shape") == "count"} == {"known", "fail"}


def test_a_listed_error_hides_no_wrong_result_before_it(gpuassay):
    gpuassay.use("oclgrind")
    case = "math/option_single_precision_constant/float32/thorough"
    assert gpuassay.check("--tier=full", "--filter", case).statuses == {case: "known"}
    run = gpuassay.check("--tier=full", "--filter", case, **planted(gpuassay, r"x \* 0\.1;", "42;"))
    assert run.statuses == {case: "fail"}


def test_a_case_is_not_known_where_its_raw_case_passes(gpuassay):
    listed = listing(gpuassay, f'cases = ["crash/third/3", "{HADD}"]\nsymptom = "crash"\nsignal = "SIGSEGV"')
    [finding] = gpuassay.misbehave("crash/third/3", *listed).findings
    assert "but its raw case does not show that defect here" in finding["evidence"]


def test_a_version_that_has_the_fix_excuses_nothing(gpuassay):
    entry = 'cases = "crash/third/3"\nversions = ">=1"\nfixed = "{}"'
    assert gpuassay.misbehave("crash/third/3", *listing(gpuassay, entry.format(99))).status == 0
    [finding] = gpuassay.misbehave("crash/third/3", *listing(gpuassay, entry.format(2))).findings
    assert "it is a known defect of other versions (>=1, <2): listed" in finding["evidence"]


def test_the_summary_and_the_advice_name_the_version_that_fixes_it(gpuassay):
    case = "--filter=language/work_item/get_num_groups/beyond"
    run = gpuassay.check(case)
    if not run.report["devices"][0]["driver_version"].startswith("3.1"):
        pytest.skip("this needs PoCL 3.1")
    [fix] = [defect["fixed_in"] for defect in run.report["wrong_results"] if defect["seen"]]
    assert f"(fixed in {fix})" in run.out
    assert f"use {fix} or later" in gpuassay.check(case, "--no-default-expect").findings[0]["advice"]


def test_defects_that_were_not_checked_take_one_line(gpuassay):
    run = gpuassay.check("--filter", HADD)
    reasons = [defect["reason"] for defect in run.report["wrong_results"]]
    assert reasons
    assert not any(reason in run.out for reason in reasons)
    assert f", and {len(reasons)} listed defects with wrong results\n" in run.out


def test_the_last_line_says_that_most_cases_were_unsupported(gpuassay):
    gpuassay.use("rusticl")
    run = gpuassay.check("--filter=math/f[al][bo]*/float64/scalar", "--filter=math/fabs/float32/scalar")
    assert run.out.splitlines()[-2].endswith("; most cases were unsupported")


def test_strict_fails_a_listed_defect_that_passes(gpuassay):
    gpuassay.use("oclgrind")
    listed = listing(gpuassay, f'cases = "{HADD}"')
    assert gpuassay.check("--filter", HADD, *listed).status == 0
    run = gpuassay.check("--filter", HADD, *listed, "--strict")
    assert (run.status, run.statuses) == (1, {HADD: "fixed"})
    assert "--strict --expect" in run.findings[0]["rerun"]
    assert 'failures="1"' in (gpuassay.out / "junit.xml").read_text()
    run = gpuassay.check("--filter", HADD, *listing(gpuassay, f'cases = "{HADD}"\nsometimes = true'), "--strict")
    assert (run.status, run.statuses) == (0, {HADD: "pass"})


@pytest.mark.parametrize("file", ["cases/known-defects.toml", "python/binding-defects.toml"])
def test_every_shipped_entry_states_its_rule_and_how_it_fails(gpuassay, file):
    needs = {"wrong-data": {"wrong"}, "error": {"status", "message"}, "crash": {"signal"}, "crash-at-exit": {"signal"}}
    for defect in tomllib.loads((gpuassay.source / file).read_text())["defect"]:
        assert defect.get("rule"), defect["reason"]
        assert isinstance(defect["cases"], list), defect["reason"]
        for symptom in [defect["symptom"]] if isinstance(defect["symptom"], str) else defect["symptom"]:
            assert symptom not in needs or needs[symptom] & defect.keys(), defect["reason"]

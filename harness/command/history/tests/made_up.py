"""Reports of runs that never took place, and a reader of the site's data."""

import datetime
import json

FIRST_NIGHT = datetime.date(2026, 1, 1)
SCAN = "scan/inclusive_sum/int32/1048576"


def date(night):
    return (FIRST_NIGHT + datetime.timedelta(days=night)).isoformat()


def device(id="cuda:0", name="Card A", version="12.0", hardware="pci:0000:01:00", kind="gpu"):
    driver = id.split(":")[-2]
    return {
        "id": id,
        "name": name,
        "api": id.split(":")[0],
        "driver": f"{driver} {version}",
        "driver_name": driver,
        "driver_version": version,
        "hardware": hardware,
        "kind": kind,
        "memory_bytes": 1 << 34,
    }


def measurement(seconds, name=SCAN, device="cuda:0", binding="cpp", scatter=0.01, size=8 << 20, count=21, **more):
    return {
        "name": name,
        "device": device,
        "binding": binding,
        "seconds": seconds,
        "seconds_low": seconds * (1 - scatter / 2),
        "seconds_high": seconds * (1 + scatter / 2),
        "samples": [seconds * (1 + scatter * (2 * place / (count - 1) - 1)) for place in range(count)],
        "bytes_per_second": size / seconds,
        "fraction_of_copy": 0.8,
        **more,
    }


def result(case, status="pass", device="cuda:0", binding="cpp", peak=1 << 20, message=""):
    return {
        "case": case,
        "device": device,
        "binding": binding,
        "status": status,
        "message": message,
        "seconds": 0.1,
        "peak_bytes": peak,
        "leaked_bytes": 0,
    }


def report(night=0, measurements=(), results=(), devices=None, findings=(), **run):
    header = {
        "seed": night,
        "started": f"{date(night)}T02:00:00Z",
        "host": "alpha",
        "version": "0.1.0",
        "complete": True,
    }
    return {
        "schema": 1,
        "run": header | run,
        "devices": [device()] if devices is None else devices,
        "results": list(results),
        "measurements": list(measurements),
        "findings": list(findings),
    }


def save(file, document):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
    return file


def site_data(site, name):
    script = (site / f"gpuassay/data/{name}.js").read_text()
    return json.loads(json.loads(script[script.index("JSON.parse(") + len("JSON.parse(") : -len("));\n")]))


def grid(site):
    return {f"{row['host']} {row.get('label', '')}".strip(): row["cells"] for row in site_data(site, "summary")["rows"]}

"""Time and peak memory of `audit matching` on given embeddings: random ones, five a person.

python benchmarks/audit_scale.py [FACES]
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from faceproof.tables.write import write_csv

PHOTOS_A_PERSON = 5
EMBEDDING_SIZE = 512

faces = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
rng = np.random.default_rng(0)
people = np.arange(faces) // PHOTOS_A_PERSON
noise, centres = rng.standard_normal((2, faces, EMBEDDING_SIZE), np.float32)
names = [f"{number}.jpg" for number in range(faces)]
with TemporaryDirectory() as folder:
    rows = ([name, "bonafide", person] for name, person in zip(names, people, strict=True))
    write_csv(Path(folder, "manifest.csv"), ["path", "label", "subject"], rows)
    np.savez(Path(folder, "given.npz"), paths=names, embeddings=centres[people] + 2 * noise)
    command = [sys.executable, "-m", "faceproof", "audit", "matching", "manifest.csv", "--json"]
    command += ["--matcher", "embeddings:given.npz", "--report", "report.html"]
    start = time.perf_counter()
    output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - start
(result,) = json.loads(output)["results"]
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024  # Linux counts in KiB
print("| Faces | Comparisons | Seconds | Peak memory (MiB) |\n|---:|---:|---:|---:|")
print(f"| {faces:,} | {result['mated'] + result['non_mated']:,} | {seconds:.0f} | {peak:.0f} |")

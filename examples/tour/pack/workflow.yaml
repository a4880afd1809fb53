name: tour
description: Mends one bug. Its roles are plain scripts that stand in for agents.

root:
  type: sequence
  id: main
  children:
    - type: parallel
      id: work
      failStrategy: fail-fast
      children:
        - {type: task, id: fix, role: developer, outputs: [fix-note], brief: Mend the bug.}
        - {type: task, id: add-tests, role: tester, outputs: [test-note], brief: Test what the request asks for.}
        - {type: task, id: document, role: writer, outputs: [docs-note], brief: Bring the README up to date.}

    # Only `fix` is done again; the other two branches keep their results.
    - type: gate
      id: tests-pass
      conditions:
        - {type: command, name: test}
      fail: {goto: fix, maxRetries: 2}

    - type: task
      id: announce
      role: editor
      inputArtifacts: [fix-note, test-note, docs-note]
      outputs: [release-note]
      brief: Write the release note.

    - type: gate
      id: review
      conditions:
        - {type: artifact_approved, artifact: release-note}
      fail: {goto: announce, maxRetries: 3}

    # No role: the engine runs this program itself.
    - type: task
      id: deliver
      action: command
      with:
        run: ["${run.python}", "${run.pack}/scripts/deliver.py", "${release-note}"]

artifacts:
  fix-note: {name: Fix note}
  test-note: {name: Test note}
  docs-note: {name: Docs note}
  release-note: {name: Release note, review: true}

name: dev
description: Builds an app or adds a feature, tests first. A person approves the requirements and the code.
coordinator: coordinator
patchMovesUpTo: [fix]

root:
  type: sequence
  id: main
  children:
    - type: task
      id: clarify
      role: coordinator
      outputs: [prd]
      brief: >-
        Write requirements that the person can approve in two minutes: what the software must do, not how. First read
        enough of the project to know what it does today. Ask only where a wrong guess would waste the work.
      onFailed: {goto: clarify, maxRetries: 5, onExhausted: escalate}

    - type: gate
      id: prd-gate
      conditions:
        - {type: artifact_approved, artifact: prd}
      fail: {goto: clarify, maxRetries: 5, onExhausted: escalate}

    - type: task
      id: design
      role: architect
      inputArtifacts: [prd]
      outputs: [tech-design, task-breakdown]
      brief: >-
        Design the smallest change that meets the requirements, in as few tasks as will do, often one. They are built
        in order. A tester first writes the acceptance tests from your design, so those are no task. In a revised list,
        leave a task word for word unless it must be built again.
      onFailed: {goto: design, maxRetries: 2, onExhausted: escalate}

    - type: task
      id: setup
      role: developer
      onDemand: true
      inputArtifacts: [tech-design]
      outputs: [setup-note]
      brief: >-
        Set the project up so that tests can run: its layout, manifest, test runner and .gitignore, where it lacks them.
        Build none of the feature. See the runner start, then call command_propose with its argv.
      onFailed: {goto: setup, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: setup-gate
      conditions:
        - {type: tests_set_up}
      fail: {goto: setup, maxRetries: 3, onExhausted: escalate}

    - type: task
      id: write-tests
      role: tester
      inputArtifacts: [prd, tech-design, setup-note]
      outputs: [acceptance-tests]
      brief: >-
        Give each `new` and `kept` criterion its tests, where the test command finds them. Run them, and any linter.
        Each test of a `new` one must fail without the feature, and pass with it. Those of a `kept` one must pass
        throughout; old tests will do. Import a name that does not exist yet inside the test, so that its file loads.
      onFailed: {goto: write-tests, maxRetries: 4, onExhausted: escalate}

    - type: gate
      id: red-gate
      conditions:
        - {type: tests, expect: red, mayNotLoad: true, criteria: "${prd.criteria}", provedBy: "${acceptance-tests.tests}"}
      fail: {goto: write-tests, maxRetries: 4, onExhausted: escalate}

    # A sequence, because the tasks share one working folder.
    - type: sequence
      id: develop
      each: task-breakdown.tasks
      body:
        type: task
        id: build
        role: developer
        inputArtifacts: [acceptance-tests, tech-design, prd]
        outputs: [build-note]
        brief: >-
          Build your item. Earlier items are in the source; leave later ones alone. After the last, every acceptance
          test must pass. You may add tests, but leave the tester's as they are.
        onFailed: {goto: build, maxRetries: 2, onExhausted: escalate}
        sendBack: {goto: write-tests, maxRetries: 4, onExhausted: escalate}

    # All rework comes back here, so a late failure never has every item built again.
    - type: task
      id: mend
      role: developer
      onDemand: true
      inputArtifacts: [review-report, acceptance-tests, prd, tech-design]
      outputs: [mend-note]
      brief: >-
        Every item is built, but the work did not pass. Mend the cause that is given below; if that is the review, mend
        each of its `findings`. You may add tests, but leave the tester's as they are.
      onFailed: {goto: mend, maxRetries: 5, onExhausted: escalate}
      sendBack: {goto: write-tests, maxRetries: 4, onExhausted: escalate}

    - type: gate
      id: test-gate
      conditions:
        - {type: tests, mustChange: true, criteria: "${prd.criteria}", provedBy: "${acceptance-tests.tests}"}
      fail: {goto: mend, maxRetries: 5, onExhausted: escalate}

    - type: task
      id: review
      role: reviewer
      inputArtifacts: [code, review-report, mend-note, prd]
      outputs: [review-report]
      brief: >-
        The checks have passed. Read the diff against the requirements and the project's conventions (AGENTS.md,
        CLAUDE.md, CONTRIBUTING). Look for code that special-cases a test, tests that prove less than their criterion,
        and input that breaks it. Try each `manual` criterion as a user would. If there is an earlier report, see that
        each of its findings is mended.
      onFailed: {goto: review, maxRetries: 2, onExhausted: escalate}

    - type: gate
      id: review-gate
      conditions:
        - {type: artifact_field, artifact: review-report, field: result, operator: eq, value: pass}
      fail: {goto: mend, maxRetries: 5, onExhausted: escalate}

    - type: gate
      id: manual-gate
      conditions:
        - {type: criteria_tried, criteria: "${prd.criteria}", tried: "${review-report.manual}"}
      fail: {goto: review, maxRetries: 2, onExhausted: escalate}

    - type: task
      id: deliver
      role: coordinator
      inputArtifacts: [review-report, build-note, prd]
      outputs: [delivery]
      brief: Tell the person what they now have; they review the code next. Name whatever nobody could try.
      onFailed: {goto: deliver, maxRetries: 2, onExhausted: escalate}

    - type: gate
      id: code-gate
      conditions:
        - {type: code_approved}
      fail: {goto: mend, maxRetries: 20, onExhausted: escalate}

patchRoot:
  type: sequence
  id: patch
  children:
    - type: task
      id: fix
      role: developer
      outputs: [fix-note]
      brief: >-
        Make this small change, and no other. If it turns out to be a bug or a feature, call iteration_start with
        replaces "${run.context}" and workflow "fix" or "dev"; your edits are kept.
      onFailed: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: fix-gate
      conditions:
        - {type: tests, mustChange: true, mayLackCommand: true}
      fail: {goto: fix, maxRetries: 3, onExhausted: escalate}

    - type: gate
      id: code-gate
      conditions:
        - {type: code_approved, above: 50}
      fail: {goto: fix, maxRetries: 10, onExhausted: escalate}

floatingNodes:
  - type: task
    id: escalate
    role: coordinator
    outputs: [escalation]
    brief: >-
      A step has used up its retries, and the person must now choose: retry it, skip it, or abort the run. Find out
      why it keeps failing and help them choose. Do not mend it yourself.

artifacts:
  prd:
    name: Requirements
    review: true
    description: |-
      State each requirement once, as a criterion: an input or action, and the result to be seen. Its kind is `new`
      (does not hold today), `kept` (holds today, and must go on) or, only if no test can show it, `manual`:
      ---
      criteria:
        AC1:
          kind: new
          text: "…"
      ---
      ## Goal
      Who needs this, and why.
      ## Assumptions
      What you chose for the person, and what is left out.
  tech-design:
    name: Design
    description: 'Short: the approach, then each file with its exact names and signatures, and any old test that must change.'
  task-breakdown: {name: Task list, format: json}
  setup-note:
    name: Setup note
    description: 'A few lines: where code and tests go, and how to run the tests.'
  acceptance-tests: {name: Acceptance tests, format: json}
  build-note:
    name: Build note
    description: 'A few lines: what you changed, and where you left the design and why.'
  mend-note:
    name: Rework note
    description: 'A few lines: what you mended, and why you left any finding as it is.'
  review-report: {name: Review, format: json}
  delivery: {name: Delivery note}
  fix-note:
    name: Fix note
    description: 'A few lines for the person: what changed, and why.'
  escalation:
    name: Escalation
    description: What is stuck, what was tried, the likely cause, and which choice you recommend and why.

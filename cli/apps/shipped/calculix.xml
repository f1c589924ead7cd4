<?xml version="1.0" encoding="UTF-8"?>
<application name="calculix" version="2.20">
  <title>CalculiX finite elements</title>
  <help>Solves an input deck with ccx, on as many threads as the job has CPUs.</help>

  <parameter name="input" type="file" extension=".inp" label="Input deck">
    <help>The deck. The results are written beside it</help>
  </parameter>
  <parameter name="include" type="file" optional="yes" repeat="yes" label="Included files">
    <help>A file that the deck reads, such as a mesh</help>
  </parameter>

  <resources cpus="1" time="1h"/>
  <env name="OMP_NUM_THREADS">${job.cpus_per_task}</env>

  <step program="ccx">
    <arg>-i</arg>
    <arg>${input.stem}</arg>
    <!-- ccx exits with 0 after some of its errors, and when the deck has no whole *STEP. -->
    <fail-on contains="*ERROR"/>
    <require contains="STEP "/>
    <require contains="Job finished"/>
  </step>
</application>

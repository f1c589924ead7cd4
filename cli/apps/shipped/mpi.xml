<?xml version="1.0" encoding="UTF-8"?>
<application name="mpi" version="1">
  <title>Your own MPI program</title>
  <help>
    Starts a rank on every CPU of the job's nodes. Build the program with the MPI library of the
    sites that it may go to.
  </help>

  <parameter name="program" type="file" label="Program">
    <help>The executable, which is sent with the job</help>
  </parameter>
  <!-- To mpiexec a lone colon would begin another program. -->
  <parameter name="arg" type="text" optional="yes" repeat="yes" allow-options="yes"
             pattern="([^:].*|:.+)?" label="Arguments">
    <help>One argument of the program</help>
  </parameter>
  <parameter name="data" type="file" optional="yes" repeat="yes" label="Data files">
    <help>A file that the program reads</help>
  </parameter>
  <parameter name="threads" type="integer" min="1" max="1024" default="1" label="Threads">
    <help>The CPUs of each rank</help>
  </parameter>

  <resources nodes="1" cpus-per-task="${threads}" time="1h"/>
  <env name="OMP_NUM_THREADS">${job.cpus_per_task}</env>

  <step program="mpiexec">
    <arg>-n</arg>
    <arg>${job.tasks}</arg>
    <arg>./${program}</arg>
    <arg>${arg}</arg>
  </step>
</application>

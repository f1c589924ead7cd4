<?xml version="1.0" encoding="UTF-8"?>
<application name="openfoam" version="1912">
  <title>OpenFOAM fluid dynamics</title>
  <help>Meshes a case with blockMesh and runs a solver on it, on one CPU or in parallel.</help>

  <parameter name="case" type="folder" label="Case">
    <help>The folder with 0, constant and system</help>
  </parameter>
  <parameter name="solver" type="choice" default="icoFoam" label="Solver">
    <choice>icoFoam</choice>
    <choice>simpleFoam</choice>
    <choice>pisoFoam</choice>
    <choice>pimpleFoam</choice>
    <choice>interFoam</choice>
    <choice>laplacianFoam</choice>
  </parameter>
  <parameter name="mesh" type="flag" default="yes" label="Make the mesh">
    <help>Run blockMesh first; no if the case has its mesh</help>
  </parameter>
  <parameter name="end-time" type="number" min="0" unit="s" optional="yes" label="End time">
    <help>In place of the endTime in system/controlDict</help>
  </parameter>
  <parameter name="parallel" type="flag" label="In parallel">
    <help>Split the case over the job's CPUs, as system/decomposeParDict says</help>
  </parameter>

  <input path="${case}/system/controlDict"/>
  <input path="${case}/system/blockMeshDict" if="mesh"/>
  <input path="${case}/system/decomposeParDict" if="parallel"/>

  <resources cpus-per-task="1" time="1h"/>
  <!-- Where Debian has it. A site with another installation sets its own. -->
  <env name="WM_PROJECT_DIR">/usr/share/openfoam</env>

  <step program="foamDictionary" folder="${case}" if="end-time">
    <arg>system/controlDict</arg>
    <arg>-entry</arg>
    <arg>endTime</arg>
    <arg>-set</arg>
    <arg>${end-time}</arg>
  </step>
  <step program="blockMesh" folder="${case}" if="mesh">
    <fail-on contains="FOAM FATAL"/>
  </step>

  <step program="${solver}" folder="${case}" unless="parallel">
    <fail-on contains="FOAM FATAL"/>
    <fail-on matches="residual = -?nan"/>
    <require matches="^End$"/>
  </step>

  <step program="foamDictionary" folder="${case}" if="parallel">
    <arg>system/decomposeParDict</arg>
    <arg>-entry</arg>
    <arg>numberOfSubdomains</arg>
    <arg>-set</arg>
    <arg>${job.tasks}</arg>
  </step>
  <step program="decomposePar" folder="${case}" if="parallel">
    <arg>-force</arg>
    <fail-on contains="FOAM FATAL"/>
  </step>
  <step program="mpiexec" folder="${case}" if="parallel">
    <arg>-n</arg>
    <arg>${job.tasks}</arg>
    <arg>${solver}</arg>
    <arg>-parallel</arg>
    <fail-on contains="FOAM FATAL"/>
    <fail-on matches="residual = -?nan"/>
    <require matches="^End$"/>
  </step>
  <step program="reconstructPar" folder="${case}" if="parallel">
    <fail-on contains="FOAM FATAL"/>
  </step>
</application>

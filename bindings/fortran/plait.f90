! plait for Fortran. The C headers are the reference, and docs/fortran.md says what differs.
module plait
    use plait_core
    use plait_plans
    use plait_forests
    use plait_files
    use plait_tables
    use plait_writers
    use plait_partitions
    use plait_channels
    implicit none
end module

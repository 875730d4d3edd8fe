! The handles and sentinels of an MPI that does not have the common blocks of MPICH.
! routes: plugin-O2
! error: derivatives pass through `mpi_bcast` of an MPI without the ABI of MPICH
subroutine share(x)
  real(8) :: x
  call mpi_bcast(x, 1, 17, 0, 0, ierror)
end subroutine

subroutine gradient(x, dx)
  use enzyme
  real(8) :: x, dx
  external share
  call enzyme_autodiff(share, x, dx)
end subroutine

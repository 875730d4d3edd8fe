! The program's own procedure, in another file, is not taken for one of MPI because of its name.
! routes: plugin-O2
! error: derivatives pass through `mpi_comm_halo`, which has no body in this file
subroutine step(x)
  real(8) :: x, field
  common /state/ field
  field = x
  call mpi_comm_halo()
  x = field
end subroutine

subroutine gradient(x, dx)
  use enzyme
  real(8) :: x, dx
  external step
  call enzyme_autodiff(step, x, dx)
end subroutine

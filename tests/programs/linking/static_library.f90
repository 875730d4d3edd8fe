! The hook, the primal with a registration, and its callees are in three files, two of them in a static library.
! routes: lto-O0 lto-O2 thin-O0 thin-O2
! with: ../../support/library/leaves.f90
! with: ../../support/library/model.f90
program main
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff
  use model, only: f
  implicit none
  real(8) :: x, dx, y, dy
  x = 2; dx = 0; dy = 1
  call enzyme_autodiff(f, x, dx, y, dy)
  if (y /= 10 .or. dx /= 12) error stop 'wrong in reverse mode'
  dx = 1
  call enzyme_fwddiff(f, x, dx, y, dy)
  if (y /= 10 .or. dy /= 13) error stop 'wrong in forward mode'
  print '(a)', 'PASS'
end program

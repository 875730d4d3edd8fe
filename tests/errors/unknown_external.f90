! An active value passes through a function that has neither a body nor a rule.
! error: stored_energy
! error: tabulated_density
module kernel
  implicit none
contains
  subroutine stored_energy(t, e)
    real, intent(in) :: t
    real, intent(out) :: e
    real, external :: tabulated_density
    e = t*tabulated_density(t)
  end subroutine
end module

program main
  use enzyme, only: enzyme_autodiff, enzyme_dup
  use kernel
  implicit none
  real :: t, dt, e, de
  t = 2; dt = 0; de = 1
  call enzyme_autodiff(stored_energy, enzyme_dup, t, dt, enzyme_dup, e, de)
  print *, dt
end program

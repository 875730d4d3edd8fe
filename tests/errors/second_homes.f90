! Derivatives would be lost where values have a second home: a global that is also an argument, or a scratch file.
! routes: plugin-O0 plugin-O2
! error: in `model::by_name`, this uses a global variable that is also argument 1
! error: in `model::step`, this uses a global variable that is also argument 1
! error: in `model::out_of_core`, this reads back values
module model
  implicit none
  real(8) :: rates(2), drates(2)
  real(8), allocatable :: state(:), dstate(:)
contains
  real(8) function by_name(x)
    real(8) :: x(2)
    by_name = x(1)*rates(2)
  end function

  subroutine step(x)
    real(8) :: x(2)
    state(2) = state(1)*state(2)
  end subroutine

  subroutine out_of_core(x)
    real(8) :: x(2)
    write (11) x**2
    rewind (11)
    read (11) x
  end subroutine
end module

program main
  use enzyme
  use model
  call enzyme_autodiff(by_name, rates, drates)
  call enzyme_fwddiff(step, state, dstate)
  call enzyme_autodiff(out_of_core, rates, drates)
end program

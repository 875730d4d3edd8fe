! An epidemic whose rate of contact changes from week to week, with two entry points for Python.
module epidemic
  use, intrinsic :: iso_c_binding, only: c_int, dp => c_double
  use ferrozyme, only: gradient
  implicit none

contains

  ! The share of people who are ill at the end of each day, by the SIR model and the midpoint rule.
  subroutine simulate(weeks, contact, ill) bind(C)
    integer(c_int), value :: weeks
    real(dp), intent(in) :: contact(weeks)
    real(dp), intent(out) :: ill(7, weeks)
    integer, parameter :: steps = 10
    real(dp), parameter :: dt = 1.0_dp/steps
    real(dp) :: state(2)
    integer :: week, day, step

    state = [0.999_dp, 0.001_dp]
    do week = 1, weeks
      do day = 1, 7
        do step = 1, steps
          state = state + dt*rates(state + dt/2*rates(state, contact(week)), contact(week))
        end do
        ill(day, week) = state(2)
      end do
    end do
  end subroutine simulate

  ! Of the susceptible and the ill.
  pure function rates(state, contact)
    real(dp), intent(in) :: state(2), contact
    real(dp), parameter :: recovery = 0.2_dp
    real(dp) :: rates(2)
    rates = contact*state(1)*state(2)*[-1, 1] - [0.0_dp, recovery*state(2)]
  end function rates

  real(dp) function misfit_and_gradient(weeks, contact, observed, slope) bind(C)
    integer(c_int), value :: weeks
    real(dp), intent(in) :: contact(weeks), observed(7, weeks)
    real(dp), intent(out) :: slope(weeks)
    call gradient(misfit, contact, slope, misfit_and_gradient)
  contains
    real(dp) function misfit(contact)
      real(dp), intent(in) :: contact(:)
      real(dp) :: ill(7, weeks)
      call simulate(weeks, contact, ill)
      misfit = sum(log(ill/observed)**2)
    end function misfit
  end function misfit_and_gradient

end module epidemic

! Recovers the conductivity of a plate from its temperatures, by gradient descent.
!
! Each experiment starts the plate from a known pattern of temperatures, lets the heat spread and
! measures the result. One call to enzyme_autodiff gives the derivative of the misfit between model
! and measurements with respect to the conductivity of every cell.
module heat
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

contains

  ! Advances du/dt = div(kappa grad u) on a grid of unit spacing whose edges keep their temperature.
  subroutine diffuse(n, kappa, u)
    integer, intent(in) :: n
    real(dp), intent(in) :: kappa(n, n)
    real(dp), intent(inout) :: u(n, n)
    integer, parameter :: steps = 20
    real(dp), parameter :: dt = 0.08_dp
    real(dp) :: flux_x(n - 1, n), flux_y(n, n - 1)
    integer :: i, j, step

    do step = 1, steps
      do j = 1, n
        do i = 1, n - 1
          flux_x(i, j) = 0.5_dp*(kappa(i, j) + kappa(i + 1, j))*(u(i, j) - u(i + 1, j))
        end do
      end do
      do j = 1, n - 1
        do i = 1, n
          flux_y(i, j) = 0.5_dp*(kappa(i, j) + kappa(i, j + 1))*(u(i, j) - u(i, j + 1))
        end do
      end do
      do j = 2, n - 1
        do i = 2, n - 1
          u(i, j) = u(i, j) + dt*(flux_x(i - 1, j) - flux_x(i, j) + flux_y(i, j - 1) - flux_y(i, j))
        end do
      end do
    end do
  end subroutine diffuse

  ! Half the squared difference between modelled and measured temperatures, over all experiments.
  subroutine temperature_misfit(n, experiments, kappa, initial, measured, misfit)
    integer, intent(in) :: n, experiments
    real(dp), intent(in) :: kappa(n, n), initial(n, n, experiments), measured(n, n, experiments)
    real(dp), intent(out) :: misfit
    real(dp) :: u(n, n)
    integer :: i, j, k

    misfit = 0
    do k = 1, experiments
      do j = 1, n
        do i = 1, n
          u(i, j) = initial(i, j, k)
        end do
      end do
      call diffuse(n, kappa, u)
      do j = 1, n
        do i = 1, n
          misfit = misfit + 0.5_dp*(u(i, j) - measured(i, j, k))**2
        end do
      end do
    end do
  end subroutine temperature_misfit

end module heat

program conductivity
  use enzyme, only: enzyme_autodiff, enzyme_const, enzyme_dup
  use heat, only: dp, diffuse, temperature_misfit
  implicit none
  integer, parameter :: n = 32, experiments = 4, iterations = 500
  real(dp), parameter :: learning_rate = 4, momentum = 0.9_dp, tolerance = 0.01_dp
  real(dp) :: true_kappa(n, n), kappa(n, n), gradient(n, n), velocity(n, n)
  real(dp) :: initial(n, n, experiments), measured(n, n, experiments), misfit, seed
  integer :: iteration

  call run_experiments()

  kappa = 1
  velocity = 0
  print '(a9,2a14)', 'iteration', 'misfit', 'kappa error'
  do iteration = 0, iterations
    ! The call adds seed times the derivative of the misfit to the gradient.
    gradient = 0
    seed = 1
    call enzyme_autodiff(temperature_misfit, enzyme_const, n, enzyme_const, experiments, &
      enzyme_dup, kappa, gradient, enzyme_const, initial, enzyme_const, measured, &
      enzyme_dup, misfit, seed)
    if (mod(iteration, 50) == 0) print '(i9,2es14.3)', iteration, misfit, relative_error()
    velocity = momentum*velocity - learning_rate*gradient
    kappa = kappa + velocity
  end do

  print '(a,es9.3)', 'Relative error of the recovered conductivity: ', relative_error()
  if (.not. (relative_error() < tolerance)) error stop 'the descent did not converge'

contains

  ! Measures a plate that hides one conducting and one insulating patch.
  subroutine run_experiments()
    real(dp), parameter :: wavenumber = 0.6_dp
    real(dp) :: x, y
    integer :: i, j, k

    do j = 1, n
      do i = 1, n
        x = (i - 0.5_dp)/n
        y = (j - 0.5_dp)/n
        true_kappa(i, j) = 1 + 0.8_dp*exp(-40*((x - 0.35_dp)**2 + (y - 0.4_dp)**2)) &
          - 0.5_dp*exp(-60*((x - 0.7_dp)**2 + (y - 0.65_dp)**2))
        initial(i, j, :) = [sin(wavenumber*i), cos(wavenumber*i), sin(wavenumber*j), cos(wavenumber*j)]
      end do
    end do
    measured = initial
    do k = 1, experiments
      call diffuse(n, true_kappa, measured(:, :, k))
    end do
  end subroutine run_experiments

  real(dp) function relative_error()
    relative_error = norm2(kappa - true_kappa)/norm2(true_kappa)
  end function relative_error

end program conductivity

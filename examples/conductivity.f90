! Recovers the conductivity of a plate from its temperatures, by gradient descent.
!
! Each experiment starts the plate from a known pattern of temperatures, lets the heat spread and measures the result.
! One call of `gradient` gives the derivative of the misfit between model and measurements with respect to the
! conductivity of every cell. Given the name of an SVG file, the program draws the true and recovered fields there.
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
    integer :: step

    do step = 1, steps
      flux_x = (kappa(:n - 1, :) + kappa(2:, :))/2*(u(:n - 1, :) - u(2:, :))
      flux_y = (kappa(:, :n - 1) + kappa(:, 2:))/2*(u(:, :n - 1) - u(:, 2:))
      u(2:n - 1, 2:n - 1) = u(2:n - 1, 2:n - 1) &
        + dt*(flux_x(:n - 2, 2:n - 1) - flux_x(2:, 2:n - 1) + flux_y(2:n - 1, :n - 2) - flux_y(2:n - 1, 2:))
    end do
  end subroutine diffuse

end module heat

program conductivity
  use ferrozyme, only: gradient
  use heat, only: dp, diffuse
  implicit none
  integer, parameter :: n = 32, experiments = 4, iterations = 500
  real(dp), parameter :: learning_rate = 4, momentum = 0.9_dp, tolerance = 0.01_dp
  real(dp) :: true_kappa(n*n), kappa(n*n), slope(n*n), velocity(n*n), error, value
  real(dp) :: initial(n, n, experiments), measured(n, n, experiments)
  integer :: iteration

  call run_experiments()

  kappa = 1
  velocity = 0
  print '(a9,2a14)', 'iteration', 'misfit', 'kappa error'
  do iteration = 0, iterations
    call gradient(misfit, kappa, slope, value)
    error = norm2(kappa - true_kappa)/norm2(true_kappa)
    if (mod(iteration, 50) == 0) print '(i9,2es14.3)', iteration, value, error
    velocity = momentum*velocity - learning_rate*slope
    kappa = kappa + velocity
  end do

  print '(a,es9.3)', 'Relative error of the recovered conductivity: ', error
  if (.not. (error < tolerance)) error stop 'the descent did not converge'
  if (command_argument_count() > 0) call draw()

contains

  ! Half the squared difference between modelled and measured temperatures, over all experiments.
  real(dp) function misfit(kappa)
    real(dp), intent(in) :: kappa(:)
    real(dp) :: u(n, n)
    integer :: k

    misfit = 0
    do k = 1, experiments
      u = initial(:, :, k)
      call diffuse(n, kappa, u)
      misfit = misfit + sum((u - measured(:, :, k))**2)/2
    end do
  end function misfit

  ! Measures a plate that hides one conducting and one insulating patch.
  subroutine run_experiments()
    real(dp), parameter :: wavenumber = 0.6_dp
    real(dp) :: x, y
    integer :: i, j, k

    do j = 1, n
      do i = 1, n
        x = (i - 0.5_dp)/n
        y = (j - 0.5_dp)/n
        true_kappa(i + n*(j - 1)) = 1 + 0.8_dp*exp(-40*((x - 0.35_dp)**2 + (y - 0.4_dp)**2)) &
          - 0.5_dp*exp(-60*((x - 0.7_dp)**2 + (y - 0.65_dp)**2))
        initial(i, j, :) = [sin(wavenumber*i), cos(wavenumber*i), sin(wavenumber*j), cos(wavenumber*j)]
      end do
    end do
    measured = initial
    do k = 1, experiments
      call diffuse(n, true_kappa, measured(:, :, k))
    end do
  end subroutine run_experiments

  subroutine draw()
    character(4096) :: name
    integer :: file

    call get_command_argument(1, name)
    open (newunit=file, file=name, status='replace')
    write (file, '(*(g0))') '<svg xmlns="http://www.w3.org/2000/svg" width="500" viewBox="0 0 ', 2*n + 2, ' ', n + 4, &
      '" shape-rendering="crispEdges" font-family="sans-serif" font-size="1.9" text-anchor="middle">'
    call draw_field(file, 0, 'True conductivity', true_kappa)
    call draw_field(file, n + 2, 'Recovered from temperatures', kappa)
    write (file, '(a)') '</svg>'
    close (file)
  end subroutine draw

  ! From blue for an insulator, through white at 1, to red for a conductor.
  subroutine draw_field(file, left, title, field)
    integer, intent(in) :: file, left
    character(*), intent(in) :: title
    real(dp), intent(in) :: field(n, n)
    integer, parameter :: white(3) = 244, red(3) = [180, 30, 40], blue(3) = [30, 90, 170]
    integer :: i, j, colour(3)

    write (file, '(*(g0))') '<text fill="gray" x="', left + n/2, '" y="', n + 3, '">', title, '</text>'
    do j = 1, n
      do i = 1, n
        colour = nint(white + (merge(red, blue, field(i, j) > 1) - white)*min(abs(field(i, j) - 1)/0.8_dp, 1.0_dp))
        write (file, '(2(a,i0),a,3z2.2,a)', advance='no') &
          '<path d="M', left + i - 1, ' ', n - j, 'h1v1h-1" fill="#', colour, '"/>'
      end do
      write (file, '()')
    end do
  end subroutine draw_field

end program conductivity
